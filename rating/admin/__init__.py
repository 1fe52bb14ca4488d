from django.contrib import admin
from django_tasks_db.admin import DBTaskResult  # type: ignore[attr-defined]

from rating.admin.access import keys, users
from rating.admin.audit import changes
from rating.admin.news import webhooks

admin.site.unregister(DBTaskResult)  # Runs have pages of their own.

__all__ = ["changes", "deliveries", "keys", "users", "webhooks"]
