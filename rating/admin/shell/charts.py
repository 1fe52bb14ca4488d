from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from django.utils.html import format_html
from django.utils.safestring import SafeString

from rating.core.codec import encode


@dataclass(frozen=True)
class Chart:
    """In a template this renders as a canvas, which admin.js draws with Chart.js."""

    type: Literal["bar", "line"]
    labels: Sequence[str | int]  # Numbers make a numeric axis.
    series: Mapping[str, Sequence[int | Decimal | None]]
    x_title: str = ""
    y_title: str = ""

    def __str__(self) -> SafeString:
        description = f"Chart of {', '.join(self.series)}"
        return format_html(
            '<div class="rb-chart"><canvas role="img" aria-label="{}" data-rb-chart="{}"></canvas></div>',
            description,
            encode(self).decode(),
        )
