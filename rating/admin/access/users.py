from typing import Any

from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group, User
from django.http import HttpRequest
from unfold.admin import ModelAdmin
from unfold.forms import AdminPasswordChangeForm, UserChangeForm, UserCreationForm
from unfold.widgets import UnfoldAdminCheckboxSelectMultipleWidget

admin.site.unregister([User, Group])


@admin.register(User)
class UserAdmin(auth_admin.UserAdmin[User], ModelAdmin):  # type: ignore[misc]
    form, add_form, change_password_form = UserChangeForm, UserCreationForm, AdminPasswordChangeForm
    add_fieldsets = ((None, {"fields": ["username", "password1", "password2", "groups"]}),)  # type: ignore[assignment]
    filter_horizontal = ["user_permissions"]
    list_display = ["username", "roles", "is_superuser", "is_active", "last_login"]

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).prefetch_related("groups")

    def roles(self, user: User) -> str:
        return ", ".join(group.name for group in user.groups.all())

    def formfield_for_manytomany(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name != "groups":
            return super().formfield_for_manytomany(db_field, request, **kwargs)
        about = "Viewers see rates; editors also change drafts; publishers also publish; auditors read all history."
        return db_field.formfield(widget=UnfoldAdminCheckboxSelectMultipleWidget, label="Roles", help_text=about)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: Any) -> None:
        # The admin is the only place to log in to.
        obj.is_staff |= not change
        super().save_model(request, obj, form, change)


@admin.register(Group)
class GroupAdmin(auth_admin.GroupAdmin, ModelAdmin):  # type: ignore[misc]
    pass
