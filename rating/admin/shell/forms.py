from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from django import forms
from django.http import QueryDict

from rating.core.problems import InvalidRequest
from rating.core.times import FIRST_YEAR, LAST_YEAR, parse_when, start_of


class DayField(forms.DateField):
    widget = forms.DateInput({"type": "date"}, "%Y-%m-%d")

    def validate(self, value: Any) -> None:
        super().validate(value)
        if value and not FIRST_YEAR <= value.year <= LAST_YEAR:
            raise forms.ValidationError(f"The year must be from {FIRST_YEAR} to {LAST_YEAR}.")


def typed_time(posted: QueryDict, name: str, zone: ZoneInfo, label: str) -> datetime | None:
    """From the inputs of rating/parts/when.html, in a book's zone. A day without a time is its start."""
    day, clock = (posted.get(part, "").strip() for part in (name, f"{name}_time"))
    if clock and not day:
        raise InvalidRequest.of(label, "Give a day with the time, or leave both blank.")
    return start_of(parse_when(f"{day}T{clock}" if clock else day, label), zone) if day else None


def time_inputs(at: datetime | None, zone: ZoneInfo) -> tuple[str, str]:
    """The day and the time for those inputs."""
    if at is None:
        return "", ""
    local = at.astimezone(zone)
    clock = local.time().isoformat("seconds" if local.second else "minutes")
    return local.date().isoformat(), "" if clock == "00:00" else clock
