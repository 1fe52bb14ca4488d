import pytest
from django.contrib.auth.models import Group, User
from django.test import Client
from hypothesis import HealthCheck, settings

from rating.db.guards import drop_guards
from tests.servers import copy_of, new_site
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
def migrated(tmp_path_factory):
    """A migrated site with a key. Tests work on a `copy_of` it."""
    with new_site(tmp_path_factory.mktemp("migrated")) as site:
        yield site.set_up()


@pytest.fixture(scope="session")
def built_demo(tmp_path_factory):
    """What `ratebook demo` sets up, with its `key` and `password`. Tests work on a `copy_of` it."""
    with new_site(tmp_path_factory.mktemp("built-demo")) as site:
        site.start_demo().stop()
        yield site


@pytest.fixture
def site(migrated, tmp_path):
    """A migrated site with a key, for real processes. Call `start()` for its server."""
    with copy_of(migrated, tmp_path / "home") as site:
        yield site
