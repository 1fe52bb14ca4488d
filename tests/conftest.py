import shutil

import pytest
from django.contrib.auth.models import Group, User
from django.test import Client
from hypothesis import HealthCheck, settings

from rating.db.guards import drop_guards
from tests.servers import Site, new_site
from tests.support import Api

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def api(db):
    """The API with a key that has every scope."""
    return Api()


@pytest.fixture
def committing(transactional_db):
    """Real commits. The triggers would refuse the emptying of the tables afterwards."""
    yield
    drop_guards()


@pytest.fixture
def staff(db):
    """staff("editor") is a client logged in with that role; "admin" is a superuser. Its user is `client.user`."""

    def log_in(role, name=None):
        user = User.objects.create_user(name or role, is_staff=True, is_superuser=role == "admin")
        user.groups.set(Group.objects.filter(name=role))
        client = Client()
        client.force_login(user, "django.contrib.auth.backends.ModelBackend")
        client.user = user
        return client

    return log_in


@pytest.fixture(scope="session")
def migrated_sqlite_site(tmp_path_factory):
    return Site(tmp_path_factory.mktemp("migrated")).set_up()


@pytest.fixture
def site(tmp_path, request):
    """A migrated site with a key, for real processes. Call `start()` for its server."""
    with new_site(tmp_path / "home") as made:
        if made.database_url:
            made.set_up()
        else:
            migrated = request.getfixturevalue("migrated_sqlite_site")
            shutil.copytree(migrated.home, made.home, dirs_exist_ok=True)
            made.key = migrated.key
        yield made
