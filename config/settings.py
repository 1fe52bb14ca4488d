import os
import zoneinfo
from datetime import timedelta
from ipaddress import ip_network
from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext
import environ
from django.core.exceptions import ImproperlyConfigured

from config.home import data_folder, stored_secret_key
from config.sign_on import check_sign_on
from rating import __version__

django_stubs_ext.monkeypatch()
env = environ.Env()

RATEBOOK_HOME = data_folder()
RATEBOOK_CACHED_ROWS = env.int("RATEBOOK_CACHED_ROWS", 1_200_000)
RATEBOOK_THREADS = max(env.int("RATEBOOK_THREADS", 4), 1)
RATEBOOK_CORES = max(env.int("RATEBOOK_CORES", 8), 1)
RATEBOOK_CLIENT_WAIT = env.int("RATEBOOK_CLIENT_WAIT", 20)
# This is not read through `env`, which takes a value that starts with $ for the name of another variable.
SECRET_KEY = os.environ.get("RATEBOOK_SECRET_KEY") or stored_secret_key(RATEBOOK_HOME)
DEBUG = env.bool("RATEBOOK_DEBUG", False)

INSTALLED_APPS = [
    "loyalty",
    "freight",
    "fares",
    "rating",
    "config",
    "unfold",
    "unfold.contrib.filters",
    "import_export",
    "rating.apps.LateAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "rest_framework",
    "rest_framework_api_key",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "django_tasks",
    "django_tasks_db",
    "axes",
]
MIDDLEWARE = [
    "rating.core.logs.log_requests",
    "django.middleware.security.SecurityMiddleware",
    "rating.api.middleware.api_shortcut",
    "rating.admin.shell.submissions.Refusals",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "rating.admin.shell.submissions.FormGuard",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "rating.access.logins.remember_browsers",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "config.urls"
WSGI_APPLICATION = "config.wsgi.application"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
# Zone rules come from the tzdata package alone, so that every machine reads a time the same way.
zoneinfo.reset_tzpath(to=[])
zoneinfo.ZoneInfo.clear_cache()
TIME_ZONE = env.str("RATEBOOK_TIME_ZONE", "UTC")
USE_I18N = False
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# Database and files
RATEBOOK_DATABASE_WAIT = env.int("RATEBOOK_DATABASE_WAIT", 10)
_database: dict[str, Any] = env.db_url_config(env.str("DATABASE_URL")) if env.str("DATABASE_URL", "") else {}
if "postgres" in _database.get("ENGINE", ""):
    _database["ENGINE"] = "rating.db.postgresql"
    _database["OPTIONS"] = {
        "server_side_binding": True,
        "prepare_threshold": 2,
        "connect_timeout": RATEBOOK_DATABASE_WAIT,
        "tcp_user_timeout": RATEBOOK_DATABASE_WAIT * 1000,
        **_database.get("OPTIONS", {}),
    }
    _uploads: dict[str, Any] = {"BACKEND": "rating.runs.storage.DatabaseStorage"}
elif _database and "sqlite" not in _database.get("ENGINE", ""):
    raise ImproperlyConfigured("DATABASE_URL must start with postgres:// or sqlite://.")
else:
    _database = {
        "ENGINE": "rating.db.sqlite",
        "NAME": _database.get("NAME") or str(RATEBOOK_HOME / "ratebook.sqlite3"),
        "OPTIONS": {
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA journal_size_limit=67108864",
            "transaction_mode": "IMMEDIATE",
            "timeout": RATEBOOK_DATABASE_WAIT,
        },
    }
    _uploads = {"BACKEND": "django.core.files.storage.FileSystemStorage"}
DATABASES: dict[str, Any] = {"default": {**_database, "CONN_MAX_AGE": None}}
STORAGES = {"default": _uploads, "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"}}
MEDIA_ROOT = RATEBOOK_HOME / "uploads"
FILE_UPLOAD_PERMISSIONS = 0o600
FILE_UPLOAD_DIRECTORY_PERMISSIONS = 0o700
DATA_UPLOAD_MAX_NUMBER_FIELDS = 5_000  # A page of the rate grid.
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True
TASKS = {"default": {"BACKEND": "django_tasks_db.DatabaseBackend"}}

# Access
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.list("RATEBOOK_ALLOWED_HOSTS", default=[])]
if RATEBOOK_PUBLIC_URL := env.str("RATEBOOK_PUBLIC_URL", "").rstrip("/"):
    ALLOWED_HOSTS.append(urlsplit(RATEBOOK_PUBLIC_URL).hostname)
    CSRF_TRUSTED_ORIGINS = [RATEBOOK_PUBLIC_URL]
RATEBOOK_IS_BEHIND_PROXY = RATEBOOK_PUBLIC_URL.startswith("https://")
if RATEBOOK_IS_BEHIND_PROXY:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = [r"^healthz$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = True
CSRF_FAILURE_VIEW = "rating.admin.shell.kept_forms.csrf_failure"
LOGIN_URL = "admin:login"
LOGIN_REDIRECT_URL = "admin:index"
RATEBOOK_OIDC_ISSUER = env.str("RATEBOOK_OIDC_ISSUER", "").removesuffix("/.well-known/openid-configuration").rstrip("/")
RATEBOOK_OIDC_CLIENT_ID = env.str("RATEBOOK_OIDC_CLIENT_ID", "")
RATEBOOK_OIDC_CLIENT_SECRET = os.environ.get("RATEBOOK_OIDC_CLIENT_SECRET", "")
RATEBOOK_OIDC_ROLES = os.environ.get("RATEBOOK_OIDC_ROLES", "")
RATEBOOK_OIDC_GROUPS_CLAIM = env.str("RATEBOOK_OIDC_GROUPS_CLAIM", "") or "groups"
RATEBOOK_OIDC_SCOPES = ["openid", "profile", "email", *env.list("RATEBOOK_OIDC_SCOPES", default=[])]
RATEBOOK_PASSWORD_LOGIN = env.bool("RATEBOOK_PASSWORD_LOGIN", True)
check_sign_on(
    RATEBOOK_OIDC_ISSUER, RATEBOOK_OIDC_CLIENT_ID, RATEBOOK_OIDC_ROLES, password_login=RATEBOOK_PASSWORD_LOGIN
)
# A session ends when its backend is no longer listed.
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    *(["rating.sign_on.backends.SignOnBackend"] if RATEBOOK_OIDC_ISSUER else []),
    *(["django.contrib.auth.backends.ModelBackend"] if RATEBOOK_PASSWORD_LOGIN else []),
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
AXES_HANDLER = "rating.access.logins.LoginHandler"
AXES_CLIENT_IP_CALLABLE = "rating.access.logins.source_of"
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_LOCKOUT_TEMPLATE = "rating/locked_out.html"
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_ENABLE_ADMIN = False
AXES_VERBOSE = False
SILENCED_SYSTEM_CHECKS = ["security.W021"]  # HSTS preload is for the domain's owner to ask for.

# News
RATEBOOK_SENDS_EMAIL = bool(os.environ.get("EMAIL_URL"))
if RATEBOOK_SENDS_EMAIL:
    globals().update(env.email_url_config(os.environ["EMAIL_URL"]))
EMAIL_TIMEOUT = 15
DEFAULT_FROM_EMAIL = env.str("EMAIL_FROM", "") or f"ratebook@{urlsplit(RATEBOOK_PUBLIC_URL).hostname or 'localhost'}"
try:
    RATEBOOK_WEBHOOK_NETWORKS = [ip_network(text.strip()) for text in env.list("RATEBOOK_WEBHOOK_NETWORKS", default=[])]
except ValueError as error:
    raise ImproperlyConfigured(f"RATEBOOK_WEBHOOK_NETWORKS: {error}.") from None

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["rating.api.authentication.KeyAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_PARSER_CLASSES": [],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "rating.api.schema.MsgspecSchema",
    "DEFAULT_METADATA_CLASS": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Ratebook",
    "DESCRIPTION": "Quotes, their history, and the books behind them. Money is in integer minor units.",
    "VERSION": __version__,
    "OAS_VERSION": "3.1.0",
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_AUTHENTICATION": [],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None},
    "POSTPROCESSING_HOOKS": ["rating.api.schema.add_components"],
}
UNFOLD = {
    "SITE_TITLE": "Ratebook",
    "SITE_HEADER": "Ratebook",
    "SITE_SYMBOL": "menu_book",
    "SITE_URL": None,
    "SHOW_HISTORY": False,
    "SIDEBAR": {"navigation": "rating.admin.shell.navigation.sidebar"},
    "STYLES": [lambda request: f"{STATIC_URL}rating/admin.css"],
    "SCRIPTS": [lambda request: f"{STATIC_URL}rating/admin.js", lambda request: f"{STATIC_URL}rating/forms.js"],
}

LOGGING: dict[str, Any] = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": "rating.core.logs.JsonFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "ratebook": {"level": env.str("RATEBOOK_LOG_LEVEL", "INFO").upper()},
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR"},  # The request's own line already has its status.
    },
}
