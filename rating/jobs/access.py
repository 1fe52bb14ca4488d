"""A job may hold something of any book that its user had when it started, so it is theirs only while they have all."""

from rating.access.grants import Person, reach_of
from rating.access.roles import VIEW
from rating.core.reach import Reach
from rating.jobs.models import Job


def note_reach(job: Job) -> None:
    job.reach = {permission: reach_of(job.user, permission).stored for permission in (VIEW, job.permission)}


def may_see(user: Person, job: Job) -> bool:
    had = job.reach or {job.permission: None}
    return all(reach_of(user, permission).includes(Reach.of(names)) for permission, names in had.items())
