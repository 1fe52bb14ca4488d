from rating.admin.access import keys, users
from rating.admin.audit import changes

__all__ = ["changes", "keys", "users"]
