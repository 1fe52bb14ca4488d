from django.apps import AppConfig


class FreightConfig(AppConfig):
    name = "freight"

    def ready(self) -> None:
        from freight.kind import Freight
        from rating.kinds import register

        register(Freight())
