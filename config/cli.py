import os
import sys

from platformdirs import user_data_dir

from config.help import CommandLine


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
    if sys.argv[1:2] == ["demo"]:
        # Settings read these before any command runs. The demo's log would bury its address and login.
        os.environ.setdefault("RATEBOOK_LOG_LEVEL", "WARNING")
        os.environ.setdefault("RATEBOOK_HOME", user_data_dir("ratebook-demo"))
    CommandLine(sys.argv).execute()
