"""Parquet, a batch at a time."""

from typing import IO

from ragmeter.cases.containers.objects import arrow_rows
from ragmeter.cases.containers.unpack import check_expansion
from ragmeter.cases.reading import Reading, Rows
from ragmeter.errors import import_extra

_BATCH = 1000


def parquet_rows(file: IO[bytes], reading: Reading) -> Rows:
    arrow = import_extra("pyarrow", "files", "Reading Parquet")
    parquet = import_extra("pyarrow.parquet", "files", "Reading Parquet")
    reading.notes.format, reading.unit = "Parquet", "row"
    try:
        size = file.seek(0, 2)
        table = parquet.ParquetFile(file)
        groups = map(table.metadata.row_group, range(table.num_row_groups))
        check_expansion(sum(group.total_byte_size for group in groups), size, reading)
        yield from enumerate(arrow_rows(table.iter_batches(_BATCH)), 1)
    except (arrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise reading.error(None, f"it cannot be read as Parquet: {error}") from None
