"""What totals of many tickets are broken down by."""

from fares.calculator.places import code_of
from fares.calculator.types import FaresRequest, FaresResult


def group_names(request: FaresRequest) -> dict[str, str]:
    """A market is both ways between its places."""
    return {"market": " and ".join(sorted((code_of(request.outbound.origin), code_of(request.outbound.destination))))}


def group_shares(result: FaresResult) -> dict[str, dict[str, int]]:
    """A fare has its direction's part of the ticket, with the surcharges, taxes and extras."""
    fares = {"outbound": result.outbound_fare_basis, "inbound": result.inbound_fare_basis}
    shares: dict[str, int] = {}
    for line in result.lines:
        if line.direction:
            name = fares[line.direction] or "Extras only"
            shares[name] = shares.get(name, 0) + line.amount
    return {"fare": shares}
