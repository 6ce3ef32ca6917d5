"""Parquet, and the Arrow batches of Hugging Face data sets."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from editharness.data.tables import Row, record_rows
from editharness.errors import BadInput


def parquet_rows(path: Path) -> Iterator[Row]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
            batches = file.iter_batches(batch_size=64, use_threads=False)
            yield from record_rows(arrow_records(batches, file.schema_arrow), str(path))
    except (pa.ArrowException, OSError) as error:
        raise BadInput(f"cannot read {path} as Parquet: {error}") from error


def parquet_schema(paths: Sequence[Path]) -> Any:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        return pa.unify_schemas(list(map(pq.read_schema, paths)), promote_options="permissive")
    except (pa.ArrowException, OSError) as error:
        raise BadInput(f"the Parquet files in {paths[0].parent} do not fit together: {error}") from error


def features_of(schema: Any) -> dict[str, Any]:
    """What Hugging Face's `datasets` says of each column, such as that it holds images."""
    stated = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    return stated.get("info", {}).get("features") or {}


def class_names(schema: Any) -> dict[str, list[str]]:
    return {
        column: feature["names"]
        for column, feature in features_of(schema).items()
        if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
    }


def arrow_records(batches: Iterable[Any], schema: Any) -> Iterator[dict[str, Any]]:
    """Images stay encoded, and the class labels of Hugging Face get their names back."""
    classes = {column: dict(enumerate(names)) for column, names in class_names(schema).items()}
    for batch in batches:
        for record in batch.to_pylist():
            yield record | {column: names.get(record.get(column)) for column, names in classes.items()}
