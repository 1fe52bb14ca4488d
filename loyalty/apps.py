from django.apps import AppConfig


class LoyaltyConfig(AppConfig):
    name = "loyalty"

    def ready(self) -> None:
        from loyalty.kind import Loyalty
        from rating.kinds import register

        register(Loyalty())
