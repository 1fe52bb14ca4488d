from django.apps import AppConfig


class FaresConfig(AppConfig):
    name = "fares"

    def ready(self) -> None:
        from fares.kind import Fares
        from rating.kinds import register

        register(Fares())
