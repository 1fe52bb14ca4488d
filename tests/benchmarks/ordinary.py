"""A freight rating service as Django and DRF are usually used: what Ratebook's speed is compared with.

Token authentication, serializers, ORM look-ups, the default middleware, and one committed history row a quote.

    python ordinary.py load LANES.csv      fills a new database and prints a token
    python ordinary.py import LANES.csv    prints the seconds that stock django-import-export takes, preview included
    gunicorn -w 2 ordinary:application

BASELINE_HOME is a scratch folder, and DATABASE_URL switches to PostgreSQL.
"""

import csv
import os
import sys
from decimal import ROUND_CEILING, Decimal
from pathlib import Path
from time import perf_counter

import django
import environ
from django.conf import settings

database = environ.Env.db_url_config(os.environ.get("DATABASE_URL") or f"sqlite:///{os.environ['BASELINE_HOME']}/db")
if "sqlite" in database["ENGINE"]:
    durable = "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL"
    database["OPTIONS"] = {"init_command": durable, "transaction_mode": "IMMEDIATE", "timeout": 30}
settings.configure(
    DATABASES={"default": database | {"CONN_MAX_AGE": None}},
    SECRET_KEY="for a benchmark on loopback",
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    DEFAULT_AUTO_FIELD="django.db.models.AutoField",
    INSTALLED_APPS=[f"django.contrib.{app}" for app in ("auth", "contenttypes", "sessions")]
    + ["rest_framework.authtoken"],
    MIDDLEWARE=[
        f"django.{name}Middleware"
        for name in (
            *("middleware.security.Security", "contrib.sessions.middleware.Session", "middleware.common.Common"),
            *(
                "middleware.csrf.CsrfView",
                "contrib.auth.middleware.Authentication",
                "contrib.messages.middleware.Message",
            ),
            "middleware.clickjacking.XFrameOptions",
        )
    ],
)
django.setup()

from django.contrib.auth.models import User
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from django.db import connection, models
from django.urls import path
from rest_framework import authentication, permissions, serializers, views
from rest_framework.authtoken.models import Token
from rest_framework.response import Response

WEIGHTS = (0, 500, 1000, 2000, 5000, 10000)


def model(name, unique=(), **fields):
    options = type("Meta", (), {"app_label": "auth", "unique_together": [unique] if unique else []})
    return type(name, (models.Model,), {"__module__": __name__, "Meta": options, **fields})


def money():
    return models.DecimalField(max_digits=12, decimal_places=2)


Route = model("Route", ["places"], places=models.CharField(max_length=7), minimum=money())
Rate = model(
    "Rate",
    route=models.ForeignKey(Route, models.CASCADE, related_name="rates"),
    weight=models.IntegerField(),
    per_cwt=money(),
)
History = model(
    "History",
    user=models.ForeignKey(User, models.PROTECT),
    created_at=models.DateTimeField(auto_now_add=True, db_index=True),
    request=models.JSONField(),
    result=models.JSONField(),
)
TariffRow = model(
    "TariffRow",
    ["origin", "destination"],
    **{name: models.CharField(max_length=5) for name in ("origin", "destination")},
    **{name: money() for name in ("minimum", *(f"from_{weight}" for weight in WEIGHTS))},
)


class Item(serializers.Serializer):
    weight = serializers.IntegerField(min_value=0)


class Shipment(serializers.Serializer):
    book = serializers.CharField()
    origin = serializers.CharField(min_length=3, max_length=5)
    destination = serializers.CharField(min_length=3, max_length=5)
    items = Item(many=True, allow_empty=False)


class Reply(serializers.ModelSerializer):
    class Meta:
        model, fields = History, ["id", "created_at", "result"]


def places(shipment):
    return f"{shipment['origin'][:3]}/{shipment['destination'][:3]}"


def charge(route, shipment):
    weight = sum(item["weight"] or 1 for item in shipment["items"])
    rates = sorted(route.rates.all(), key=lambda rate: rate.weight)
    first = sum(rate.weight <= weight for rate in rates) - 1
    options = [(max(weight, rate.weight), rate.per_cwt) for rate in rates[first:]]
    pounds, per_cwt = min(options, key=lambda option: (option[0] * option[1]).to_integral(ROUND_CEILING))
    cents, minimum = int((pounds * per_cwt).to_integral(ROUND_CEILING)), int(route.minimum * 100)
    lines = [{"label": f"{pounds} lb at {per_cwt}/cwt", "amount": cents}]
    lines += [{"label": "Up to the minimum", "amount": minimum - cents}] * (minimum > cents)
    return {"total": max(cents, minimum), "rated_weight": pounds, "lines": lines}


class Quotes(views.APIView):
    authentication_classes = [authentication.TokenAuthentication]
    permission_classes = [permissions.IsAuthenticated]

    def post(self, request):
        (given := Shipment(data=request.data)).is_valid(raise_exception=True)
        result = charge(Route.objects.get(places=places(given.validated_data)), given.validated_data)
        return Response(
            Reply(History.objects.create(user=request.user, request=given.validated_data, result=result)).data, 201
        )


class Batches(Quotes):
    def post(self, request):
        (given := Shipment(data=request.data["requests"], many=True)).is_valid(raise_exception=True)
        routes = Route.objects.filter(places__in=map(places, given.validated_data)).prefetch_related("rates")
        by_places = {route.places: route for route in routes}
        stored = [
            History(user=request.user, request=one, result=charge(by_places[places(one)], one))
            for one in given.validated_data
        ]
        return Response({"results": Reply(History.objects.bulk_create(stored), many=True).data})


urlpatterns = [
    path("api/v1/freight/quotes/", Quotes.as_view()),
    path("api/v1/freight/quotes/batch/", Batches.as_view()),
]
application = get_wsgi_application()


def load(text):
    call_command("migrate", verbosity=0)
    with connection.schema_editor() as schema:
        for table in (Route, Rate, History, TariffRow):
            schema.create_model(table)
    lanes = list(csv.DictReader(text.splitlines()))
    routes = Route.objects.bulk_create([Route(places=places(lane), minimum=lane["minimum"]) for lane in lanes], 5000)
    pairs = zip(routes, lanes, strict=True)
    Rate.objects.bulk_create(
        [Rate(route=r, weight=w, per_cwt=Decimal(lane[str(w)])) for r, lane in pairs for w in WEIGHTS], 5000
    )
    return Token.objects.create(user=User.objects.create(username="caller")).key


def import_twice(text):
    """The admin's import is a dry run for the preview, and then the real one."""
    from import_export.resources import modelresource_factory
    from tablib import Dataset

    resource = modelresource_factory(
        TariffRow, meta_options={"exclude": ["id"], "import_id_fields": ["origin", "destination"]}
    )
    started = perf_counter()
    for dry_run in (True, False):
        sheet = Dataset().load(text, "csv")
        sheet.headers = [f"from_{header}" if header.isdigit() else header for header in sheet.headers]
        resource().import_data(sheet, dry_run=dry_run, raise_errors=True)
    return perf_counter() - started


if __name__ == "__main__":
    print({"load": load, "import": import_twice}[sys.argv[1]](Path(sys.argv[2]).read_text()))
