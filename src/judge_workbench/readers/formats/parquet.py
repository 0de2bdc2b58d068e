"""Parquet files, a batch of rows at a time."""

from collections.abc import Iterator
from typing import Any

from judge_workbench.errors import InputError
from judge_workbench.readers.columns import repeated_column
from judge_workbench.readers.files import File, refusing_damage
from judge_workbench.readers.formats.json_values import as_rows
from judge_workbench.readers.sheet import MAX_PARQUET_ROWS, Entry, Sheet, check_unpacked_size

_BATCH = 64


def read(file: File) -> Sheet:
    def entries() -> Iterator[Entry]:
        for number, row in enumerate(_rows(file), 1):
            yield from as_rows(f"{file.name}, row {number}", row)

    return Sheet(file.name, "parquet", entries)


def _rows(file: File) -> Iterator[dict[str, Any]]:
    from pyarrow import parquet

    with refusing_damage(file.name, "Parquet file"), file.path.open("rb") as source:
        table = parquet.ParquetFile(source, buffer_size=1 << 20, pre_buffer=False)
        _check_size(file, table.metadata)
        # pandas stores an index that has no name under this one.
        names = [name for name in table.schema_arrow.names if not name.startswith("__index_level_")]
        if problem := repeated_column(names):
            raise InputError(f"{file.name}: {problem}")
        packed, unpacked = file.path.stat().st_size, 0
        for batch in table.iter_batches(_BATCH, use_threads=False):
            # The stated sizes count a repeated value once.
            unpacked += batch.nbytes
            check_unpacked_size(file.name, packed, unpacked)
            columns = [_values(batch.column(name)) for name in names]
            yield from (dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True))


def _check_size(file: File, metadata: Any) -> None:
    groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
    check_unpacked_size(file.name, file.path.stat().st_size, sum(group.total_byte_size for group in groups))
    if sum(group.num_rows for group in groups) > MAX_PARQUET_ROWS:
        raise InputError(f"{file.name}: it has more than the limit of {MAX_PARQUET_ROWS:,} rows. Split it.")


def _values(column: Any) -> list[Any]:
    import pyarrow

    if pyarrow.types.is_float32(column.type):
        # Through text, or 0.1 would become 0.10000000149.
        column = column.cast(pyarrow.string()).cast(pyarrow.float64())
    values: list[Any] = column.to_pylist(maps_as_pydicts="strict")
    return [_without_padding(value) for value in values] if pyarrow.types.is_nested(column.type) else values


def _without_padding(value: Any) -> Any:
    """Parquet gives each object in a column the keys of all the others, as nulls."""
    if type(value) is list:
        return [_without_padding(item) for item in value]
    if type(value) is dict:
        return {key: _without_padding(item) for key, item in value.items() if item is not None}
    return value
