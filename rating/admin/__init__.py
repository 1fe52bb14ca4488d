from rating.admin.access import keys, users

__all__ = ["keys", "users"]
