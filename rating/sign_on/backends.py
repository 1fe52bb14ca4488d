from typing import Any

from django.contrib.auth.backends import ModelBackend
from django.contrib.auth.hashers import make_password
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest

from rating.sign_on.models import Identity

BACKEND = f"{__name__}.SignOnBackend"


class SignOnBackend(ModelBackend):
    """Holds the sessions that the provider began. It takes no password, which would outlast leaving the provider."""

    def authenticate(
        self, request: HttpRequest | None, username: str | None = None, password: str | None = None, **kwargs: Any
    ) -> None:
        if Identity.objects.filter(user__username=username).exists():
            make_password(password)  # To take as long as for any other name.
            raise PermissionDenied
