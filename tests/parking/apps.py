from django.apps import AppConfig


class ParkingConfig(AppConfig):
    name = "tests.parking"

    def ready(self):
        from rating.kinds import register
        from tests.parking.kind import Parking

        register(Parking())
