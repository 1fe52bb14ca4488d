"""What `ratebook help` prints."""

from textwrap import fill

from django.core.management import ManagementUtility, get_commands, load_command_class

_OWN_APPS = ("config", "rating", "loyalty", "freight", "fares")
_WIDTH = 100


class CommandLine(ManagementUtility):
    """Django's command line, with a help text that puts Ratebook's commands first."""

    def main_help_text(self, commands_only: bool = False) -> str:
        # With faulty settings Ratebook's commands cannot be loaded, and Django's text names the fault.
        if commands_only or self.settings_exception:
            return super().main_help_text(commands_only)
        apps = get_commands()
        # Django's `migrate` is among them, because every installation starts with it.
        own = sorted(name for name, app in apps.items() if app in _OWN_APPS or name == "migrate")
        others = sorted(apps.keys() - own)
        lines = [
            f"Type '{self.prog_name} help NAME' for a command's options.",
            "",
            "Ratebook's commands:",
            *(_described(name, apps[name]) for name in own),
            "",
            "Commands of Django and its libraries:",
            fill(", ".join(others), _WIDTH, initial_indent="  ", subsequent_indent="  "),
        ]
        return "\n".join(lines)


def _described(name: str, app: str) -> str:
    label = f"  {name:<18}"
    about = str(load_command_class(app, name).help)
    return fill(about, _WIDTH, initial_indent=label, subsequent_indent=" " * len(label))
