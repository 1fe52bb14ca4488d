"""Class factors, which make the rates of every class from a lane's one row for any class."""

from msgspec import Struct

from freight.calculator.rates import FactorRow, LaneRow
from rating.core.breaks import RATE_DECIMALS, Break
from rating.core.money import divide_half_up
from rating.core.problems import Refusal

FACTOR_DECIMALS = 4


class FactoredBreak(Struct, gc=False):
    weight: int
    scaled_rate: int
    plain: Break
    factor: FactorRow


def reaches(factors: list[FactorRow], row: LaneRow, weight: int) -> bool:
    """Whether a class has a factor for the weight's own break, and so for every heavier one."""
    if not (lightest := factors[-1].from_weight):
        return True
    starts = row.breaks.weights()
    return lightest <= max((start for start in starts if start <= weight), default=starts[0])


def factored(breaks: list[Break], factors: list[FactorRow], digits: int) -> list[FactoredBreak]:
    """Each rate is rounded half up to the minor unit."""
    minor = 10 ** (RATE_DECIMALS - digits)
    divisor, scale = minor * 10**FACTOR_DECIMALS, []
    for each in breaks:
        # A break below every factor is lighter than the shipment, and is never priced.
        for factor in factors:
            if factor.from_weight <= each.weight:
                break
        if not (rate := divide_half_up(each.scaled_rate * factor.scaled_factor, divisor) * minor):
            detail = f"The rate {each.rate} times the factor {factor.factor} rounds to nothing."
            raise Refusal("no_rate", detail, subject=factor.source)
        scale.append(FactoredBreak(each.weight, rate, each, factor))
    return scale
