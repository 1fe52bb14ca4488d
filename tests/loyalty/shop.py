"""A programme as a shop's till uses it."""

from itertools import count
from urllib.parse import quote

from rating.books.models import Book

TIERS = "tier,percent,qualifying_spend\nbase,100,0\nsilver,125,500\ngold,150,1000\nstaff,200,\n"


def settings_csv(**settings):
    return "setting,value\n" + "".join(f'{name},"{value}"\n' for name, value in settings.items())


def lines(*amounts, **by_category):
    named = [*(("toys", amount) for amount in amounts), *by_category.items()]
    return [{"category": category, "amount": amount} for category, amount in named]


class Shop:
    """Each call returns the reply's JSON, with its `status`. Ids are made up unless given."""

    def __init__(self, api, code="shop"):
        self.api, self.code, self._ids = api, code, count(1)

    def publish(self, *, tiers=TIERS, promos=None, rewards=None, effective="2000-01-01", **settings):
        files = {
            "tiers": tiers,
            "promos": promos,
            "rewards": rewards,
            "settings": settings and settings_csv(**settings),
        }
        files = {table: text for table, text in files.items() if text}
        self.api.publish("loyalty", self.code, files, effective=effective, replace="true", force="true")
        return self

    @property
    def book(self):
        return Book.objects.get(kind="loyalty", code=self.code)

    def send(self, call, at=None, **fields):
        body = {"book": self.code, call: f"{call}-{next(self._ids)}", "at": at, **fields}
        reply = self.api.post(f"loyalty/{call}s/", {name: value for name, value in body.items() if value is not None})
        return reply.json() | {"status": reply.status_code}

    def order(self, at, amount, member="ann", **fields):
        return self.send("order", at, member=member, **{"lines": lines(amount), **fields})

    def refund(self, at, order, amount=None, **fields):
        part = {} if amount is None else {"lines": [{"id": "1", "amount": amount}]}
        return self.send("refund", at, order=order, **part, **fields)

    def redeem(self, at, points, member="ann", **fields):
        return self.send("redemption", at, member=member, points=points, **fields)

    def cancel(self, at, redemption, **fields):
        return self.send("cancellation", at, redemption=redemption, **fields)

    def adjust(self, at, points, member="ann", **fields):
        return self.send("adjustment", at, member=member, points=points, **{"reason": "Goodwill", **fields})

    def assign(self, at, tier, member="ann", **fields):
        return self.send("assignment", at, member=member, tier=tier, **fields)

    def get(self, path, **query):
        query = {name: value for name, value in query.items() if value}
        return self.api.get(f"loyalty/books/{self.code}/{path}", **query).json()

    def member(self, at=None, member="ann"):
        return self.get(f"members/{quote(member, safe='')}/", at=at)

    def statement(self, first=None, last=None, member="ann"):
        return self.get(f"members/{quote(member, safe='')}/statement/", **{"from": first, "to": last})

    def liability(self, first=None, last=None):
        return self.get("liability/", **{"from": first, "to": last})

    def quote(self, **request):
        return self.api.quote("loyalty", book=self.code, **request)["result"]
