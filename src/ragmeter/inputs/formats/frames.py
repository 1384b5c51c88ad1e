"""Rows from Python objects, data frames, data sets and Parquet files."""

from collections.abc import Iterable, Iterator, Mapping
from typing import IO, Any

from msgspec import Struct
from msgspec.structs import asdict

from ragmeter.errors import import_extra
from ragmeter.inputs.formats.opening import check_expansion, most_unpacked
from ragmeter.inputs.state import RawRows, ReadState
from ragmeter.parsing.fields import normal_name
from ragmeter.parsing.values import plain, shown
from ragmeter.records.case import ONCE_METADATA, Case

_BATCH = 2000
_BARE = Case("")
_OPTIONAL = (*ONCE_METADATA, "in_conversation")


def object_rows(source: Any, reading: ReadState) -> RawRows:
    reading.unit = "row"
    reading.notes.format, rows = _rows_of(source, reading)
    for number, row in enumerate(rows, 1):
        yield number, row if type(row) is dict else _as_row(row)


def _rows_of(source: Any, reading: ReadState) -> tuple[str, Iterable[Any]]:
    if hasattr(source, "itertuples"):
        return "a pandas data frame", _pandas_rows(source, reading)
    if hasattr(source, "collect_schema"):
        return "a Polars data frame", source.lazy().collect().iter_rows(named=True)
    if hasattr(source, "to_batches"):
        return "an Arrow table", arrow_rows(source.to_batches(_BATCH))
    if isinstance(source, Mapping):
        if source and all(hasattr(part, "features") for part in source.values()):
            return "a data set", source[choose_part(list(source), "split", reading)]
        return "a dict", [source]
    if isinstance(source, Iterable) and not isinstance(source, bytes):
        return "a data set" if hasattr(source, "features") else "rows", source
    raise reading.error(None, f"expected a path, rows or a data frame, not {shown(source)}")


def choose_part(names: list[str], noun: str, reading: ReadState) -> str:
    """Return the sheet or split that the options name, or the only one."""
    wanted = reading.options.sheet
    found = [name for name in names if wanted is None or normal_name(name) == normal_name(wanted)]
    if len(found) == 1:
        return wanted if wanted in names and wanted else found[0]
    cause = (
        f'there is no {noun} "{wanted}"' if wanted else f"more than one {noun} could hold the cases"
    )
    listed = ", ".join(f'"{name}"' for name in names)
    raise reading.error(None, f"{cause}. Choose from {listed} with --sheet NAME")


def arrow_rows(batches: Iterable[Any]) -> Iterator[dict[str, Any]]:
    for batch in batches:
        names = [name for name in batch.schema.names if not name.startswith("__index_level_")]
        yield from batch.select(names).to_pylist()


def _pandas_rows(frame: Any, reading: ReadState) -> Iterator[dict[Any, Any]]:
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    names = list(frame.columns)
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise reading.error(None, f'two columns are named "{twice}". Rename one')
    # pandas turns a column of whole numbers into floats as soon as one of its cells is empty.
    widened = [
        name
        for name in names
        if frame[name].dtype.kind == "f"
        and frame[name].hasnans
        and (frame[name].dropna() % 1 == 0).all()
    ]
    for values in frame.itertuples(index=False, name=None):
        row = dict(zip(names, values, strict=True))
        for name in widened:
            number = plain(row[name])
            row[name] = int(number) if number is not None and abs(number) < 2**53 else number
        yield row


def _as_row(row: Any) -> Any:
    if isinstance(row, str):
        return {"question": row}
    if isinstance(row, Case):  # as columns, labels that it lacks would be copied to its metadata
        absent = [name for name in _OPTIONAL if getattr(row, name) == getattr(_BARE, name)]
        return {name: value for name, value in asdict(row).items() if name not in absent}
    if isinstance(row, Struct):
        return asdict(row)
    if isinstance(row, Mapping):
        return dict(row)
    if hasattr(row, "_asdict"):
        return row._asdict()
    return dict(vars(row)) if hasattr(row, "__dict__") else plain(row)


# A repeated value is stored once, so only small batches keep the memory small.
_PARQUET_BATCH = 64


def parquet_rows(file: IO[bytes], reading: ReadState) -> RawRows:
    arrow = import_extra("pyarrow", "files", "Reading Parquet")
    parquet = import_extra("pyarrow.parquet", "files", "Reading Parquet")
    reading.notes.format, reading.unit = "Parquet", "row"
    try:
        size = file.seek(0, 2)
        table = parquet.ParquetFile(file)
        groups = map(table.metadata.row_group, range(table.num_row_groups))
        sizes = [group.total_byte_size for group in groups]
        check_expansion(sum(sizes), size, reading)
        # Each row may repeat a value as large as its whole group, and a batch must stay in bounds.
        batches = table.iter_batches(min(_PARQUET_BATCH, most_unpacked(size) // max([1, *sizes])))
        yield from enumerate(arrow_rows(_within_limit(batches, size, reading)), 1)
    except (arrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise reading.error(None, f"it cannot be read as Parquet: {error}") from None


def _within_limit(batches: Iterator[Any], size: int, reading: ReadState) -> Iterator[Any]:
    unpacked = 0
    for batch in batches:
        unpacked += batch.nbytes
        check_expansion(unpacked, size, reading)
        yield batch
