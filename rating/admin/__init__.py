from rating.admin import keys, users

__all__ = ["keys", "users"]
