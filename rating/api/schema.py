"""OpenAPI from the same msgspec types that decode requests and encode replies."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

import msgspec
from drf_spectacular.openapi import AutoSchema

from rating.core.codec import encode
from rating.kinds import AnyKind

ViewMethod = TypeVar("ViewMethod", bound=Callable[..., Any])
# A type, or a function from the view's kind to one.
Shape = Any
_REFERENCE = "#/components/schemas/{name}"
_components: dict[str, Any] = {}


class ProblemError(msgspec.Struct, kw_only=True):
    detail: str
    field: str = ""
    table: str | None = None
    row: int | None = None
    key: str | None = None
    column: str | None = None


class ProblemDetails(msgspec.Struct, kw_only=True):
    """RFC 9457. `code` is stable, and `calculation` is the id under which a refused request was stored."""

    status: int
    code: str
    detail: str
    title: str = ""
    errors: list[ProblemError] = []
    calculation: str = ""
    subject: Annotated[str, msgspec.Meta(description="What lacks a rate, such as a lane.")] = ""


@dataclass(frozen=True)
class File:
    """Says in the schema that a reply is a file, and not JSON."""

    media_types: tuple[str, ...]


@dataclass(frozen=True)
class _Documentation:
    summary: str
    replies: Mapping[int, Shape]
    body: Shape
    query: Shape
    headers: Sequence[str]
    multipart: Callable[[AnyKind], dict[str, Any]] | None


def documented(
    summary: str,
    replies: Mapping[int, Shape],
    *,
    body: Shape = None,
    query: Shape = None,
    headers: Sequence[str] = (),
    multipart: Callable[[AnyKind], dict[str, Any]] | None = None,
) -> Callable[[ViewMethod], ViewMethod]:
    """Describes a view's method. Struct names must be unique across apps, as they name the schema's components."""

    def attach(method: ViewMethod) -> ViewMethod:
        method.documentation = _Documentation(summary, replies, body, query, headers, multipart)  # type: ignore[attr-defined]
        return method

    return attach


def any_of(*shapes: Any) -> Any:
    """Declares a union for the schema, as msgspec has none of untagged Structs. Call it from a shape's function."""
    return Annotated[Any, msgspec.Meta(extra_json_schema={"anyOf": list(map(_schema_of, shapes))})]


def _schema_of(shape: Any) -> dict[str, Any]:
    (schema,), components = msgspec.json.schema_components([shape], ref_template=_REFERENCE)
    for name, component in components.items():
        if _components.setdefault(name, _corrected(component)) != _corrected(component):
            raise TypeError(f"Two types of the API are both named {name}.")
    return _corrected(schema)


def _corrected(schema: dict[str, Any]) -> dict[str, Any]:
    """Adjusts msgspec's schema of a type so that it is true of this API, and safe for client generators."""
    schema = dict(schema)
    if schema.get("format") == "decimal":
        schema["type"] = ["number", "string"]
    # openapi-typescript makes a field that has a default required.
    default = schema.pop("default", None)
    if default not in (None, "", [], {}):
        schema["description"] = f"{schema.get('description', '')} Default: {encode(default).decode()}.".strip()
    if "properties" in schema:
        schema["properties"] = {name: _corrected(each) for name, each in schema["properties"].items()}
    for keyword in ("items", "additionalProperties", "anyOf", "prefixItems"):
        inner = schema.get(keyword)
        if isinstance(inner, dict):
            schema[keyword] = _corrected(inner)
        elif isinstance(inner, list):
            schema[keyword] = list(map(_corrected, inner))
    return schema


class MsgspecSchema(AutoSchema):
    view: Any

    def get_operation(self, path: str, path_regex: str, path_prefix: str, method: Any, registry: Any) -> Any:
        self.path = path
        self.path_regex = path_regex
        self.path_prefix = path_prefix
        self.method = method
        self.registry = registry
        if not hasattr(self.view, "scopes"):
            return None  # The views that serve this schema.
        handler = getattr(self.view, method.lower())
        about: _Documentation = handler.documentation
        words = re.findall(r"\w+", path.removeprefix("/api/v1/"))
        scopes = f"Needs the scope {' or '.join(self.view.scopes)}."
        problem = {"application/problem+json": {"schema": self._schema(ProblemDetails)}}
        operation: dict[str, Any] = {
            "operationId": "_".join([method.lower(), *words]),
            "tags": words[:1],
            "summary": about.summary,
            "description": f"{handler.__doc__ or ''} {scopes}".strip(),
            "security": self.get_auth(),
            "parameters": self._parameters(about),
            "responses": {
                **{
                    str(status): {"description": "Done", "content": self._content(shape)}
                    for status, shape in about.replies.items()
                },
                "4XX": {"description": "Refused", "content": problem},
                "503": {"description": "Try again after Retry-After seconds", "content": problem},
            },
        }
        if about.body:
            operation["requestBody"] = {"required": True, "content": self._json(about.body)}
        if about.multipart:
            form = {"type": "object", "properties": about.multipart(self.view.kind)}
            operation["requestBody"] = {"required": True, "content": {"multipart/form-data": {"schema": form}}}
        return operation

    def _schema(self, shape: Shape) -> dict[str, Any]:
        if getattr(shape, "__code__", None):
            shape = shape(self.view.kind)
        return _schema_of(shape)

    def _content(self, shape: Shape) -> dict[str, Any]:
        if isinstance(shape, File):
            return {media_type: {"schema": {"type": "string", "format": "binary"}} for media_type in shape.media_types}
        return self._json(shape)

    def _json(self, shape: Shape) -> dict[str, Any]:
        return {"application/json": {"schema": self._schema(shape)}}

    def _parameters(self, about: _Documentation) -> list[dict[str, Any]]:
        text = {"type": "string"}
        in_path = [
            {"name": name, "in": "path", "required": True, "schema": text} for name in re.findall(r"{(\w+)}", self.path)
        ]
        in_query = [
            {"name": field.encode_name, "in": "query", "required": field.required, "schema": self._schema(field.type)}
            for field in (msgspec.structs.fields(about.query) if about.query else ())
        ]
        return in_path + in_query + [{"name": name, "in": "header", "schema": text} for name in about.headers]


def add_components(result: dict[str, Any], **_context: Any) -> dict[str, Any]:
    result["components"]["schemas"] = dict(sorted(_components.items()))
    return result
