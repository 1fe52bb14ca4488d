"""What the home page and email warn of: old diesel prices, and contracts that are about to end."""

from collections.abc import Iterator
from datetime import datetime

from django.urls import reverse

from freight.services import contracts, diesel
from rating.core.callers import BookSet
from rating.news.emails import Alert


def alerts(now: datetime, allowed: BookSet) -> Iterator[Alert]:
    for series, text in diesel.staleness(now, allowed):
        yield Alert(text, reverse("admin:freight_dieselprice_changelist", query={"series": series}))
    for version, customer, text in contracts.ending_soon(now):
        if allowed.covers("freight", version.book.code):
            url = reverse("freight-contract", args=[version.pk], query={"customer": customer})
            yield Alert(text, url, version.book.code)
