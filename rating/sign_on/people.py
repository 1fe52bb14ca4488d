"""What the provider's claims say of someone."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django.conf import settings

from rating.sign_on.models import LONGEST_SUBJECT


@dataclass(frozen=True, slots=True)
class Person:
    subject: str
    groups: frozenset[str]
    name: str
    details: dict[str, str]  # By field of User, as far as they are known.


def groups_in(claims: Mapping[str, Any]) -> frozenset[str] | None:
    """None if the claim is absent. Its name may be a URL, or a path such as realm_access.roles."""
    name = settings.RATEBOOK_OIDC_GROUPS_CLAIM
    found: Any = claims
    for step in [name] if name in claims else name.split("."):
        found = found.get(step) if isinstance(found, Mapping) else None
    if found is None:
        return None
    return frozenset(map(str, found if isinstance(found, list | dict) else [found]))


def person_from(claims: Mapping[str, Any]) -> Person:
    def text(claim: str) -> str:
        value = claims.get(claim)
        return "".join(filter(str.isprintable, value)).strip() if isinstance(value, str) else ""

    subject = claims["sub"]
    if not (isinstance(subject, str) and subject.isprintable() and 0 < len(subject) <= LONGEST_SUBJECT):
        raise ValueError(f"{subject!r} cannot be a subject.")
    email = text("email") if claims.get("email_verified") in (True, "true") else ""
    details = {"email": email[:254], "first_name": text("given_name")[:150], "last_name": text("family_name")[:150]}
    return Person(
        subject,
        groups_in(claims) or frozenset(),
        name=text("preferred_username") or email or text("name") or subject,
        details={field: value for field, value in details.items() if value},
    )
