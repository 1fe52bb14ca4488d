from rating.admin.access import keys, users
from rating.admin.audit import changes
from rating.admin.news import deliveries, webhooks

__all__ = ["changes", "deliveries", "keys", "users", "webhooks"]
