from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from django import forms

from rating.core.problems import InvalidRequest
from rating.core.times import FIRST_YEAR, LAST_YEAR, parse_when, start_of


class DayField(forms.DateField):
    widget = forms.DateInput({"type": "date"}, "%Y-%m-%d")

    def validate(self, value: Any) -> None:
        super().validate(value)
        if value and not FIRST_YEAR <= value.year <= LAST_YEAR:
            raise forms.ValidationError(f"The year must be from {FIRST_YEAR} to {LAST_YEAR}.")


def local_time(text: str, zone: ZoneInfo, label: str) -> datetime | None:
    """What was typed into a datetime-local input, in a book's zone."""
    return start_of(parse_when(text.strip(), label), zone) if text.strip() else None


def local_text(at: datetime | None, zone: ZoneInfo) -> str:
    if at is None:
        return ""
    return at.astimezone(zone).replace(tzinfo=None).isoformat(timespec="seconds" if at.second else "minutes")


def required_reason(text: str) -> str:
    if not 0 < len(text.strip()) <= 2_000:
        raise InvalidRequest("Give a reason of up to 2,000 characters, for those who ask later.")
    return text.strip()
