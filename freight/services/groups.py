"""What totals of many shipments are broken down by."""

from freight.calculator.countries import split_country
from freight.calculator.types import FreightRequest


def group_names(request: FreightRequest) -> dict[str, str]:
    lane = f"{_area(request.origin)} to {_area(request.destination)}"
    return {"customer": request.customer or "No customer", "lane": lane}


def _area(code: str) -> str:
    """Tariffs draw their lanes differently, so all are compared by a code's first three characters."""
    if ":" not in code:
        return code[:3]
    country, local = split_country(code)
    return f"{country}:{local[:3].strip()}"
