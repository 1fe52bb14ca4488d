"""JSON to typed requests and back, with errors that name the field."""

import re
from decimal import Decimal
from functools import cache
from typing import Any, TypeVar

import msgspec

from rating.core.problems import InvalidRequest, Problem, TooLarge

T = TypeVar("T")
Json = bytes | str | msgspec.Raw

MAX_JSON_BYTES = 32 * 2**20
MOST_VALUES = 200_000  # Several times what the largest request has.
_AT_PATH = re.compile(r"(.*) - at `\$\.?(.*)`", re.DOTALL)
_NAMED_FIELD = re.compile(r"Object (missing required|contains unknown) field `(.*)`", re.DOTALL)
_LONG_LIST = re.compile(r"Expected `array` of length <= (\d+)")

encode = msgspec.json.Encoder(decimal_format="number").encode


def refuse_large_json(size: int) -> None:
    if size > MAX_JSON_BYTES:
        raise TooLarge(f"A JSON body may be at most {MAX_JSON_BYTES // 2**20} MB.")


@cache
def _decoder(shape: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(shape, float_hook=Decimal)


def decode(body: Json, shape: type[T], *, most_values: int = MOST_VALUES) -> T:
    """A `__post_init__` may raise `InvalidRequest.of(field, ...)`, or ValueError to blame the whole object."""
    # msgspec checks a list's length only once it has built the list, which could take a gigabyte.
    if len(body) > 2 * most_values:
        commas = (body.encode() if isinstance(body, str) else bytes(body)).count(b",")
        if commas > most_values:
            raise TooLarge(" ".join([f"The JSON holds more than {most_values:,} values.", *_list_limits(shape)]))
    try:
        decoded: T = _decoder(shape).decode(body)  # type: ignore[arg-type]
    except msgspec.ValidationError as error:
        raise name_the_field(str(error)) from None
    except (msgspec.DecodeError, UnicodeError, ArithmeticError) as error:
        raise InvalidRequest(f"The body is not valid JSON in UTF-8 ({error}).") from None
    except RecursionError:
        raise InvalidRequest("The JSON is nested too deeply.") from None
    return decoded


def _list_limits(shape: Any) -> list[str]:
    fields = getattr(msgspec.inspect.type_info(shape), "fields", ())
    lists = [field for field in fields if isinstance(field.type, msgspec.inspect.ListType) and field.type.max_length]
    return [f"The limit for {field.encode_name} is {field.type.max_length:,} entries." for field in lists]


def name_the_field(message: str) -> Problem:
    found = _AT_PATH.fullmatch(message)
    detail, field = found.groups() if found else (message, "")
    if named := _NAMED_FIELD.fullmatch(detail):
        field = f"{field}.{named[2][:100]}".lstrip(".")
        detail = "This field is required." if named[1] == "missing required" else "There is no such field."
    elif long := _LONG_LIST.fullmatch(detail):
        detail = f"The limit is {int(long[1]):,} entries."
        return TooLarge(f"{field}: {detail}", errors=[{"field": field, "detail": detail}])
    elif detail.startswith("Expected `str` matching regex '^[^"):
        detail = "Text cannot hold a NUL character."
    return InvalidRequest.of(field or "body", detail[:300])


def with_fields(body: Json, **fields: Any) -> bytes:
    """The same object with some fields set. The others keep their bytes, so no number passes through a float."""
    return encode(decode(body, dict[str, msgspec.Raw]) | fields)
