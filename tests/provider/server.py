"""python -m tests.provider.server FOLDER CALLBACK prints its port and serves. FOLDER has each subject's claims."""

import json
import sys
from pathlib import Path

import django
from django.conf import settings
from django.core.management import call_command
from django.core.servers.basehttp import ThreadedWSGIServer, WSGIRequestHandler
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse
from django.urls import include, path
from jwcrypto.jwk import JWK

FOLDER, CALLBACK = Path(sys.argv[1]), sys.argv[2]
settings.configure(
    SECRET_KEY="tests",
    ALLOWED_HOSTS=["localhost"],
    ROOT_URLCONF=__name__,
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "oauth2_provider"],
    MIGRATION_MODULES={"auth": None, "contenttypes": None, "oauth2_provider": None},
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": FOLDER / "provider.sqlite3"}},
    OAUTH2_PROVIDER={
        "OIDC_ENABLED": True,
        "OIDC_RSA_PRIVATE_KEY": JWK.generate(kty="RSA", size=2048).export_to_pem(True, None).decode(),
        "OAUTH2_VALIDATOR_CLASS": f"{__name__}.Validator",
        "SCOPES": dict.fromkeys(["openid", "profile", "email"], ""),
        "PKCE_REQUIRED": True,
    },
)
django.setup()

from django.contrib.auth.models import User  # noqa: E402
from oauth2_provider.models import Application  # noqa: E402
from oauth2_provider.oauth2_validators import OAuth2Validator  # noqa: E402


class Validator(OAuth2Validator):
    oidc_claim_scope = None

    def get_additional_claims(self, request):
        return {"sub": request.user.username} | json.loads((FOLDER / f"{request.user.username}.json").read_text())


def authorize(request):
    """The provider's login page, which takes anyone's word for who they are."""
    from oauth2_provider.views import AuthorizationView

    if request.method == "GET":
        return HttpResponse('<form method="post"><input name="sub"><button>Authorize</button></form>')
    request.user = User.objects.get_or_create(username=request.POST["sub"], last_login="2020-01-01T00:00Z")[0]
    request.method = "GET"
    return AuthorizationView.as_view()(request)


urlpatterns = [path("authorize/", authorize), path("", include("oauth2_provider.urls"))]

call_command("migrate", run_syncdb=True, verbosity=0)
Application.objects.create(
    client_id="ratebook",
    client_secret="$ecret",
    hash_client_secret=False,
    client_type="confidential",
    authorization_grant_type="authorization-code",
    redirect_uris=CALLBACK,
    algorithm="RS256",
    skip_authorization=True,
)
server = ThreadedWSGIServer(("127.0.0.1", 0), WSGIRequestHandler)
server.set_app(get_wsgi_application())
print(server.server_port, flush=True)
server.serve_forever()
