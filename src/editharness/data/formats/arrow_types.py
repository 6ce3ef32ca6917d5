"""Arrow's types for plain values and for pydantic's models, and values made to fit them."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from pydantic import BaseModel

from editharness.data.cells import as_text

_ROWS_IN_A_BATCH = 1000
_BYTES_IN_A_BATCH = 32 * 2**20


def inferred_schema(records: Iterable[Mapping[str, Any]]) -> Any:
    """Values of one type keep it. A mixture, an empty column, or what Parquet cannot hold, is text."""
    import pyarrow as pa

    types: dict[str, Any] = {}
    for batch in batches(records):
        for name in dict.fromkeys(name for record in batch for name in record):
            found = _type_of([record.get(name) for record in batch])
            types[name] = _common(types.get(name, found), found)
    return pa.schema({name: pa.string() if kind == pa.null() else kind for name, kind in types.items()})


def model_fields(model: type[BaseModel]) -> dict[str, Any]:
    """The type of each field, whatever values it happens to have."""
    import pyarrow as pa

    whole = model.model_json_schema(mode="serialization")
    plain = {"number": pa.float64(), "integer": pa.int64(), "boolean": pa.bool_()}

    def arrow(part: Mapping[str, Any]) -> Any:
        if "$ref" in part:
            return arrow(whole["$defs"][part["$ref"].rpartition("/")[2]])
        if len(options := [each for each in part.get("anyOf", ()) if each.get("type") != "null"]) == 1:
            return arrow(options[0])
        if "properties" in part:
            return pa.struct({name: arrow(field) for name, field in part["properties"].items()})
        if "items" in part:
            return pa.list_(arrow(part["items"]))
        return plain.get(part.get("type", ""), pa.string())

    return {name: arrow(field) for name, field in whole["properties"].items()}


def fitted(value: Any, kind: Any) -> Any:
    """A value as a column of this type takes it."""
    import pyarrow as pa

    if value is None:
        return None
    if pa.types.is_string(kind):
        return as_text(value)
    if pa.types.is_list(kind):
        is_one = isinstance(value, str | Mapping)
        return [fitted(item, kind.value_type) for item in ([value] if is_one else value)]
    if pa.types.is_struct(kind):
        members = value if isinstance(value, Mapping) else {"path": value}  # A path among embedded images.
        return {field.name: fitted(members.get(field.name), field.type) for field in kind}
    return value


def batches(records: Iterable[Mapping[str, Any]]) -> Iterator[list[Mapping[str, Any]]]:
    batch: list[Mapping[str, Any]] = []
    size = 0
    for record in records:
        batch.append(record)
        size += _size(record)
        if len(batch) == _ROWS_IN_A_BATCH or size > _BYTES_IN_A_BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _size(value: Any) -> int:
    if isinstance(value, list | Mapping):
        return sum(map(_size, value.values() if isinstance(value, Mapping) else value))
    return len(value) if isinstance(value, bytes | str) else 0


def _type_of(values: list[Any]) -> Any:
    import pyarrow as pa

    # Left to itself, Arrow takes no whole number past 63 bits, such as a seed.
    unsigned = [pa.uint64()] if all(type(value) is int or value is None for value in values) else []
    for wanted in (None, *unsigned):
        with suppress(pa.ArrowException, OverflowError, TypeError):
            if "struct<>" not in str(found := pa.array(values, wanted).type):
                return found
    return pa.string()


def _common(first: Any, second: Any) -> Any:
    import pyarrow as pa

    widen = "default" if pa.uint64() in (first, second) else "permissive"
    schemas = [pa.schema({"": first}), pa.schema({"": second})]
    try:
        return pa.unify_schemas(schemas, promote_options=widen).field(0).type
    except pa.ArrowException:
        return pa.string()
