"""Parquet, a batch at a time."""

from collections.abc import Iterator
from typing import IO, Any

from ragmeter.errors import import_extra
from ragmeter.inputs.formats.objects import arrow_rows
from ragmeter.inputs.formats.unpack import check_expansion, most_unpacked
from ragmeter.inputs.reading import Reading, Rows

# A repeated value is stored once, so only small batches keep the memory small.
_BATCH = 64


def parquet_rows(file: IO[bytes], reading: Reading) -> Rows:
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
        batches = table.iter_batches(min(_BATCH, most_unpacked(size) // max([1, *sizes])))
        yield from enumerate(arrow_rows(_within_limit(batches, size, reading)), 1)
    except (arrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise reading.error(None, f"it cannot be read as Parquet: {error}") from None


def _within_limit(batches: Iterator[Any], size: int, reading: Reading) -> Iterator[Any]:
    unpacked = 0
    for batch in batches:
        unpacked += batch.nbytes
        check_expansion(unpacked, size, reading)
        yield batch
