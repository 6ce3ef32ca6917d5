"""Label Studio's full export, as the rows of its flat one: a row for each annotation."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from editharness.data.tables import Row


def is_task(record: Mapping[str, Any]) -> bool:
    return isinstance(record.get("data"), dict) and isinstance(record.get("annotations"), list)


def flattened(rows: Iterable[Row]) -> Iterator[Row]:
    for row in rows:
        if not is_task(row.cells):
            yield row
            continue
        try:
            yield from list(_annotated(row))
        except (LookupError, TypeError, AttributeError):
            yield Row(row.origin, {}, "its annotations are not as Label Studio writes them")


def _annotated(row: Row) -> Iterator[Row]:
    task = {"id": row.cells.get("id")} | row.cells["data"]
    made = [each for each in row.cells["annotations"] if not each.get("was_cancelled")]
    if not made:
        yield replace(row, cells=task, skipped=bool(row.cells["annotations"]))
    for annotation in made:
        answers = {str(r["from_name"]): _answer(r["value"]) for r in annotation["result"] if "from_name" in r}
        who = annotation.get("completed_by")
        yield Row(row.origin, task | answers | {"annotator": who["id"] if isinstance(who, dict) else who})


def _answer(value: Mapping[str, Any]) -> Any:
    """One choice or one text stands for itself."""
    listed = value.get("choices") or value.get("text")
    return listed[0] if isinstance(listed, list) and len(listed) == 1 else value
