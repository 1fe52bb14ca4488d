from decimal import Decimal

from rating.books.models import Book
from rating.core.bills import Tolerance
from rating.core.money import MAX_AMOUNT, to_minor
from rating.core.problems import InvalidRequest
from rating.sheets.widgets import IntegerWidget, MoneyWidget, NumberWidget

ABOUT = "How far a bill may be off and still be right: an amount, or a percent with %."


def read_tolerance(text: str | None, book: Book) -> Tolerance:
    """As a person types it."""
    text = (text or "").strip() or "0"
    try:
        if text.endswith("%"):
            return Tolerance(percent=NumberWidget(maximum=100).clean(text[:-1].strip() or text, notation=book.notation))
        widget = IntegerWidget(maximum=MAX_AMOUNT) if book.get_kind().unit else MoneyWidget()
        return Tolerance(to_minor(Decimal(widget.clean(text, notation=book.notation)), book.total_digits))
    except ValueError as error:
        raise InvalidRequest.of("tolerance", f"{error} Give an amount, or a percent such as 0.5%.") from None
