"""Made-up shoppers for the book `demo`."""

from random import Random
from typing import Any

# The lowest and highest price of a line, in cents.
_PRICES = {
    "grocery": (300, 9_000),
    "home": (900, 16_000),
    "clothing": (1_500, 14_000),
    "electronics": (2_000, 65_000),
    "books": (600, 4_500),
    "toys": (700, 8_000),
    "beauty": (500, 7_000),
    "garden": (800, 22_000),
    "Gift Card": (2_500, 10_000),
}


def example_basket(random: Random) -> dict[str, Any]:
    categories = random.sample(list(_PRICES), random.choice([1, 1, 2, 2, 3, 4]))
    amounts = [random.randint(*_PRICES[category]) for category in categories]
    return {
        "lines": [{"category": name, "amount": amount} for name, amount in zip(categories, amounts, strict=True)],
        "tax": sum(amounts) * 7 // 100,
        "shipping": random.choice([0, 0, 599]),
        "discount": random.choice([0, 0, 0, 500, 1_000]),
    }
