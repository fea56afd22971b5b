"""A table that is read a batch at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pyarrow


class Stream:
    """Rows that may not fit in memory. It can be read any number of times.

    DuckDB, Polars, pandas and PyArrow take it through Arrow's C stream interface.
    """

    def __init__(
        self,
        schema: pyarrow.Schema,
        num_rows: int,
        batches: Callable[[], Iterator[pyarrow.RecordBatch]],
    ) -> None:
        self.schema = schema
        self.num_rows = num_rows
        self._batches = batches

    def __iter__(self) -> Iterator[pyarrow.RecordBatch]:
        return self._batches()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_reader().__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        return (
            f"<dagprof.Stream: {self.num_rows} rows of {', '.join(self.schema.names)}>"
        )

    def to_reader(self) -> pyarrow.RecordBatchReader:
        import pyarrow

        return pyarrow.RecordBatchReader.from_batches(self.schema, iter(self))

    def to_table(self) -> pyarrow.Table:
        """All the rows, in memory."""
        return self.to_reader().read_all()

    def to_pandas(self, **options: Any) -> Any:
        return self.to_table().to_pandas(**options)
