import atexit
import os
import shutil
import tempfile

# Before the real settings are read, so that no test touches the user's own data.
os.environ["RATEBOOK_HOME"] = tempfile.mkdtemp(prefix="ratebook-tests-")
os.environ["DATABASE_URL"] = os.environ.get("TEST_DATABASE_URL", "")
os.environ["EMAIL_URL"] = ""
# Or each of the hundreds of processes that the tests start would compile the source again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
atexit.register(shutil.rmtree, os.environ["RATEBOOK_HOME"], ignore_errors=True)

from config.settings import *  # noqa: E402, F403
from config.settings import DATABASES, INSTALLED_APPS, LOGGING, RATEBOOK_HOME  # noqa: E402

INSTALLED_APPS += ["tests.parking"]
_on_sqlite = "sqlite" in DATABASES["default"]["ENGINE"]
DATABASES["default"]["TEST"] = {"NAME": str(RATEBOOK_HOME / "test.sqlite3") if _on_sqlite else f"test_{os.getpid()}"}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # Or each test's client lists all static files first.
LOGGING["loggers"]["ratebook"]["level"] = "WARNING"
RATEBOOK_CORES = 1  # Another process would not find the test database. Tests of real processes have their own site.
