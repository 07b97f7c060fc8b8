"""Typed values, `{"value", "type", "valueInfo"}`, to and from the plain values that expressions see.

A type is stored only where the value does not show it. A file, or an object that is not JSON, is a context that
describes itself, with its bytes under `content`; JSON cannot spell bytes, so nothing else looks like one.
"""

from base64 import b64decode, b64encode
from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple

from msgspec import Raw

from bpmn.errors import Rejection, TooLarge
from bpmn.feel import Value, Variables, from_json, to_json, to_text, type_name
from bpmn.feel.values import NUMBERS, whole
from orchestrator.processes.keys import check_keys
from webapp.engine_rest import times
from webapp.engine_rest.reading import Given, Invalid, converted, read, refuse_unless_empty

Json = dict[str, Any]

BITS = {"Short": 16, "Integer": 32, "Long": 64}
JSON_FORMAT = "application/json"
FILE_INFO = ("filename", "mimeType", "encoding")
OBJECT_INFO = ("objectTypeName", "serializationDataFormat")
JAVA_CLASSES: dict[type, str] = {dict: "java.util.LinkedHashMap", list: "java.util.ArrayList"}
INFERRED: dict[type, str] = {
    type(None): "Null",
    bool: "Boolean",
    Decimal: "Double",
    datetime: "Date",
    bytes: "Bytes",
    list: "Json",
}


class Typed(Given, frozen=True):
    value: Any = None
    type: str = ""
    value_info: Json = {}


class Written(NamedTuple):
    variables: Variables
    types: Variables
    """As `Command.types` takes them."""


def written(typed_values: Json) -> Written:
    variables, types = {}, {}
    for name, fields in typed_values.items():
        try:
            check_keys(name=name)
            variables[name], types[name] = plain(read(converted(fields, Json, "a typed value"), Typed))
        except TooLarge:
            raise
        except Rejection as fault:
            raise Invalid(f"the variable {name[:80]!r}: {fault}") from None
    return Written(variables, types)


def plain(typed: Typed) -> tuple[Value, Json | None]:
    """The value, and what must be stored beside it for it to read back as it was written."""
    kind = typed.type.capitalize() or ("Object" if type(typed.value) in JAVA_CLASSES else inferred(typed.value))
    if kind not in READERS:
        raise Invalid(f"the type must be one of {', '.join(READERS)}, but is {typed.type[:80]!r}")
    info = info_in(typed.value_info, {"File": FILE_INFO, "Object": OBJECT_INFO}.get(kind, ()))
    value = None if typed.value is None and kind != "File" else READERS[kind](typed.value, info)
    if inferred(value) == kind:
        return value, None
    return value, {"type": kind, "valueInfo": info, "for": type_name(value)}


def info_in(given: Json, names: tuple[str, ...]) -> Json:
    # The JavaScript client writes `mimetype`.
    given = {"mimeType" if name == "mimetype" else name: value for name, value in given.items()}
    for name in given.keys() - names:
        refuse_unless_empty(f"valueInfo.{name}", given[name])
    return {name: converted(given[name], str, name) for name in names if given.get(name) is not None}


def as_number(value: Value) -> int | Decimal:
    number: int | Decimal = from_json(value) if type(value) is str else value
    if type(number) not in NUMBERS:
        raise Invalid(f"the value must be a number, but is a {type_name(number)}")
    return number


def as_whole(kind: str, value: Value, info: Json) -> int:
    number = whole(as_number(value))
    if number is None or not fits(number, kind):
        raise Invalid(f"the value must be a whole number of at most {BITS[kind]} bits, with its sign")
    return number


def fits(number: int, kind: str) -> bool:
    return -(1 << BITS[kind] - 1) <= number < 1 << BITS[kind] - 1


def as_double(value: Value, info: Json) -> Decimal:
    number = as_number(value)
    return number if isinstance(number, Decimal) else Decimal(f"{number}.0")


def as_text(value: Value, info: Json) -> str:
    if type(value) in JAVA_CLASSES:
        raise Invalid(f"the value must be a text, but is a {type_name(value)}")
    return to_text(value)


def as_bytes(value: Value, info: Json) -> bytes:
    try:
        return b64decode(converted(value, str, "the value"), validate=True)
    except ValueError:
        raise Invalid("the value must be base64") from None


def as_json(value: Value, info: Json) -> Value:
    return from_json(value) if type(value) is str else value


def as_file(value: Value, info: Json) -> Variables:
    if not info.get("filename"):
        raise Invalid("a File needs valueInfo.filename")
    return info | {"content": as_bytes("" if value is None else value, info)}


def as_object(value: Value, info: Json) -> Value:
    if info.get("serializationDataFormat", JSON_FORMAT) == JSON_FORMAT:
        return as_json(value, info)
    return info | {"content": converted(value, str, "a serialized value").encode()}


def as_null(value: Value, info: Json) -> None:
    raise Invalid("the value of a Null must be null")


READERS: dict[str, Callable[[Value, Json], Value]] = {
    "String": as_text,
    "Boolean": lambda value, info: converted(value, bool, "the value"),
    **{kind: partial(as_whole, kind) for kind in BITS},
    "Double": as_double,
    "Date": lambda value, info: times.parsed(value),
    "Json": as_json,
    "Bytes": as_bytes,
    "File": as_file,
    "Object": as_object,
    "Null": as_null,
}


def inferred(value: Value) -> str:
    if type(value) is int:
        return "Integer" if fits(value, "Integer") else "Long" if fits(value, "Long") else "Double"
    if type(value) is not dict:
        return INFERRED.get(type(value), "String")
    if type(value.get("content")) is bytes:
        return "File" if "filename" in value else "Object" if "serializationDataFormat" in value else "Json"
    return "Json"


def typed(value: Value, declared: Json | None, deserialize: bool) -> Json:
    """A declaration lapses when the process writes a value that does not suit it."""
    kind, info = inferred(value), {}
    if kind in ("File", "Object"):
        content = None if kind == "File" else value["content"].decode(errors="replace")
        info = {name: to_text(part) for name, part in value.items() if name != "content"}
        return {"type": kind, "value": content, "valueInfo": info}
    if declared and suits(value, declared):
        kind, info = declared["type"], declared["valueInfo"]
    if kind == "Object":
        java_class = JAVA_CLASSES.get(type(value), "java.lang.Object")
        info = {"objectTypeName": java_class, "serializationDataFormat": JSON_FORMAT} | info
    return {"type": kind, "value": shown(value, kind, deserialize), "valueInfo": info}


def suits(value: Value, declared: Json) -> bool:
    if declared["type"] in BITS and declared["for"] == "number":
        return type(value) is int and fits(value, declared["type"])
    return bool(declared["for"] == type_name(value))


def shown(value: Value, kind: str, deserialize: bool) -> object:
    if value is None:
        return None
    if kind in ("Json", "Object"):
        return Raw(to_json(value)) if deserialize else to_json(value)
    if kind == "Date":
        return times.written(value)
    if kind == "Bytes":
        return b64encode(value).decode()
    return to_text(value) if kind == "String" else value


def all_typed(variables: Variables, types: Variables, deserialize: bool) -> Json:
    return {name: typed(value, types.get(name), deserialize) for name, value in variables.items()}
