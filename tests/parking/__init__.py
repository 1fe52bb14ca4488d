"""A fourth kind, as small as one can be. It shows that an app and one line of settings are enough."""
