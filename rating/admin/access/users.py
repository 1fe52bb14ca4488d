"""Users and roles, also for some books only."""

from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group, Permission, User
from django.db import transaction
from django.http import HttpRequest
from unfold.admin import ModelAdmin
from unfold.forms import AdminPasswordChangeForm, UserChangeForm, UserCreationForm
from unfold.widgets import UnfoldAdminCheckboxSelectMultipleWidget, UnfoldAdminSelect2MultipleWidget

from rating.access.grants import roles_in_words, set_roles
from rating.access.logins import is_locked_somewhere, unlock
from rating.access.models import Grant
from rating.access.users import AccessAction, access_facts, leaves_no_superuser, log_access
from rating.admin.shell.pages import caller_of
from rating.audit.log import log_change
from rating.books.models import Book
from rating.kinds import KINDS

_LAST_SUPERUSER = "Nobody would be left to manage users and keys. Make someone else a superuser first."

admin.site.unregister([User, Group])


def roles_by_field() -> dict[str, Group]:
    return {f"limits_{role.pk}": role for role in Group.objects.order_by("pk")}


def limit_fields(user: User | None) -> dict[str, forms.Field]:
    """Returns a field for each role, in which to choose the books that the user has it for."""
    grants = list(Grant.objects.filter(user=user)) if user else []
    # A grant may name a book that is yet to be imported.
    labels = {grant.limit: grant.limit for grant in grants}
    labels |= {str(book): f"{book} ({book.name})" if book.name else str(book) for book in Book.objects.all()}
    labels |= {name: f"{name}: every book, also new ones" for name in KINDS}
    return {
        name: forms.MultipleChoiceField(
            label=f"{role.name.capitalize()} of",
            choices=sorted(labels.items()),
            initial=[grant.limit for grant in grants if grant.role_id == role.pk],
            required=False,
            widget=UnfoldAdminSelect2MultipleWidget,
        )
        for name, role in roles_by_field().items()
    }


class GrantsForm(forms.ModelForm[User]):
    def clean(self) -> Any:
        for name, role in roles_by_field().items():
            if self.cleaned_data.get(name) and role in self.cleaned_data.get("groups", ()):
                self.add_error(
                    name, f"'{role}' is also ticked for everything. Untick it there, or choose nothing here."
                )
            elif self.cleaned_data.get(name) and self.cleaned_data.get("is_superuser"):
                self.add_error(name, "A superuser may do everything. Untick that, or choose nothing here.")
        return super().clean()

    def save_roles(self) -> None:
        limited = (
            (role, limit) for name, role in roles_by_field().items() for limit in self.cleaned_data.get(name, ())
        )
        set_roles(self.instance, [*((role, None) for role in self.cleaned_data["groups"]), *limited])


class LoggedAdmin(ModelAdmin):
    """Writes each change of a user or a role to the change log."""

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: Any) -> None:
        form.facts_before = access_facts(obj) if change else None
        super().save_model(request, obj, form, change)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: Any) -> None:
        super().save_related(request, form, formsets, change)
        if isinstance(form, GrantsForm):
            form.save_roles()
        log_access(caller_of(request), form.instance, form.facts_before, access_facts(form.instance))

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        log_access(caller_of(request), obj, access_facts(obj), None)
        super().delete_model(request, obj)

    @transaction.atomic
    def delete_queryset(self, request: HttpRequest, queryset: Any) -> None:
        for obj in queryset:
            self.delete_model(request, obj)


class NewUserForm(GrantsForm, UserCreationForm):
    pass


class UserForm(GrantsForm, UserChangeForm):
    def clean(self) -> Any:
        lost = [name for name in ("is_superuser", "is_active", "is_staff") if not self.cleaned_data.get(name, True)]
        if lost and leaves_no_superuser([self.instance]):
            self.add_error(lost[0], _LAST_SUPERUSER)
        return super().clean()


@admin.register(User)
class UserAdmin(auth_admin.UserAdmin[User], LoggedAdmin):  # type: ignore[misc]
    form, add_form, change_password_form = UserForm, NewUserForm, AdminPasswordChangeForm
    add_fieldsets = ((None, {"fields": ["username", "email", "password1", "password2", "groups"]}),)  # type: ignore[assignment]
    filter_horizontal = []
    list_display = ["username", "roles", "is_superuser", "is_active", "last_login", "lock"]
    readonly_fields = ["roles"]
    actions = ["lift_lock"]

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).prefetch_related("groups")

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        fieldsets = list(super().get_fieldsets(request, obj))
        if obj and not self.has_change_permission(request, obj):
            return [*fieldsets, (None, {"fields": ["roles"]})]
        place = next(place for place, (_, options) in enumerate(fieldsets) if "groups" in options["fields"])
        fieldsets.insert(place + 1, ("Roles for some books", {"fields": list(roles_by_field())}))
        return fieldsets

    def get_form(self, request: HttpRequest, obj: User | None = None, **options: Any) -> Any:  # type: ignore[override]
        form = type("UserForm", (self.form if obj else self.add_form,), dict(limit_fields(obj)))
        return super().get_form(request, obj, form=form, **options)

    def roles(self, user: User) -> str:
        return ", ".join(roles_in_words(user))

    def lock(self, user: User) -> str:
        return "Locked by wrong passwords" if is_locked_somewhere(user.username) else ""

    @admin.action(description="Lift the lock on selected users", permissions=["change"])
    @transaction.atomic
    def lift_lock(self, request: HttpRequest, users: Any) -> None:
        locked = [user.username for user in users if is_locked_somewhere(user.username)]
        for name in locked:
            unlock(name)
            log_change(caller_of(request), AccessAction.UNLOCKED, subject=name)
        self.message_user(request, f"{', '.join(locked)} can log in again." if locked else "None of them was locked.")

    @transaction.atomic
    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        *found, protected = super().get_deleted_objects(objs, request)
        return *found, [*protected, _LAST_SUPERUSER] if leaves_no_superuser(objs) else protected

    def log_change(self, request: HttpRequest, obj: Any, message: Any) -> Any:
        # The one hook that Django's page for another user's password calls once it has saved.
        if request.resolver_match and request.resolver_match.url_name == "auth_user_password_change":
            log_change(caller_of(request), AccessAction.PASSWORD_SET, subject=obj.username)
        return super().log_change(request, obj, message)

    def formfield_for_manytomany(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name != "groups":
            options = {"widget": UnfoldAdminSelect2MultipleWidget, "help_text": "Beyond the roles, and for all books."}
            return db_field.formfield(queryset=Permission.objects.select_related("content_type"), **options)
        about = "Viewers see rates; editors also change drafts; publishers also publish; auditors read all history."
        return db_field.formfield(
            widget=UnfoldAdminCheckboxSelectMultipleWidget, label="Roles for everything", help_text=about
        )

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: Any) -> None:
        # The admin is the only place to log in to.
        obj.is_staff |= not change
        super().save_model(request, obj, form, change)


@admin.register(Group)
class GroupAdmin(auth_admin.GroupAdmin, LoggedAdmin):  # type: ignore[misc]
    pass
