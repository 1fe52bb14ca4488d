from django import template
from django.conf import settings

register = template.Library()


@register.simple_tag
def ways_to_log_in() -> dict[str, bool]:
    return {"provider": bool(settings.RATEBOOK_OIDC_ISSUER), "password": settings.RATEBOOK_PASSWORD_LOGIN}
