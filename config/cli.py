import os
import sys

from django.core.management import execute_from_command_line
from platformdirs import user_data_dir


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
    if sys.argv[1:2] == ["demo"]:
        # Settings read these before any command runs. The demo's log would bury its address and login.
        os.environ.setdefault("RATEBOOK_LOG_LEVEL", "WARNING")
        os.environ.setdefault("RATEBOOK_HOME", user_data_dir("ratebook-demo"))
    execute_from_command_line(sys.argv)
