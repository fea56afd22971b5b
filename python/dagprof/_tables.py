"""The JSON report's lists as tables, and the Parquet files as streams."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dagprof._stream import Stream

Object = dict[str, Any]
# For each column: its type, and the keys that lead to its value.
Columns = dict[str, tuple[pa.DataType, str]]

NUMBER, REAL, TEXT = pa.int64(), pa.float64(), pa.string()
BATCH_ROWS = 32_768


def _same(kind: pa.DataType, names: str) -> Columns:
    return {name: (kind, name) for name in names.split()}


def _times(field: str) -> Columns:
    figures = ["min", "median", "p99", "max", "total"]
    return {f"{figure}_ns": (NUMBER, f"{field}.{figure}") for figure in figures}


SOURCE: Columns = {"file": (TEXT, "source.file"), "line": (NUMBER, "source.line")}
FRAME = pa.struct({"function": TEXT, "file": TEXT, "line": NUMBER})
GRAPHS: Columns = {
    "graph": (NUMBER, "id"),
    **_same(NUMBER, "pid rank launches updates"),
    **_same(TEXT, "runtime verdict"),
    **_same(pa.list_(NUMBER), "gpus critical_path"),
    "edges": (pa.list_(pa.list_(NUMBER)), "edges"),
    "dispatches": (NUMBER, "dispatches.seen"),
    **_times("device_time_ns"),
}
NODES: Columns = {
    "graph": (NUMBER, "graph"),
    "node": (NUMBER, "id"),
    **_same(TEXT, "kind name full_name module op"),
    "input_shapes": (pa.list_(pa.list_(NUMBER)), "input_shapes"),
    **_same(pa.list_(TEXT), "input_types ranges"),
    **SOURCE,
    "stack": (pa.list_(FRAME), "stack"),
    **_same(NUMBER, "dispatches slack_ns gain_ns"),
    **_times("time_ns"),
    "share": (REAL, "share"),
    "derived_flops_per_s": (REAL, "derived.flops_per_s"),
    "derived_bytes_per_s": (REAL, "derived.bytes_per_s"),
}
STEPS = _same(NUMBER, "step steps mean_ns max_ns")
FINDINGS: Columns = {
    **_same(TEXT, "kind evidence remedy"),
    **_same(NUMBER, "saves_ns graph"),
    "share": (REAL, "share"),
    "nodes": (pa.list_(NUMBER), "nodes"),
    **SOURCE,
}


def _table(columns: Columns, rows: Iterable[Object]) -> pa.Table:
    def value(row: Any, path: str) -> Any:
        for key in path.split("."):
            row = row and row.get(key)
        return row

    rows = list(rows)
    return pa.table(
        {
            name: pa.array([value(row, path) for row in rows], kind)
            for name, (kind, path) in columns.items()
        }
    )


def graphs(report: Object) -> pa.Table:
    return _table(GRAPHS, report["graphs"])


def nodes(report: Object) -> pa.Table:
    graphs = report["graphs"]
    return _table(
        NODES, (node | {"graph": own["id"]} for own in graphs for node in own["nodes"])
    )


def findings(report: Object) -> pa.Table:
    return _table(FINDINGS, report["findings"])


def steps(report: Object) -> pa.Table:
    if not report["steps"]:
        return _table(STEPS, [])
    series, timed = report["steps"]["over_time"], report["steps"]["time_ns"]["count"]
    each = series["steps_each"]
    pairs = enumerate(zip(series["mean_ns"], series["max_ns"], strict=True))
    return _table(
        STEPS,
        (
            {
                "step": index * each,
                "steps": min(each, timed - index * each),
                "mean_ns": mean,
                "max_ns": longest,
            }
            for index, (mean, longest) in pairs
        ),
    )


def stream(report: Object, folder: Path, owner: object) -> Stream:
    """The rows of one table's files. The stream keeps their `owner` alive."""
    # The files count a graph within its process, and the report within the run.
    first_graphs = {
        (own["pid"], own["rank"]): own["id"] for own in report["graphs"][::-1]
    }
    has_ranks = any(process["rank"] is not None for process in report["processes"])
    paths = sorted(folder.glob("*/*.parquet"))
    schema = pq.read_schema(paths[0]).append(pa.field("rank", NUMBER))
    graph = schema.get_field_index("graph")

    def batches(_: object = owner) -> Iterator[pa.RecordBatch]:
        for path in paths:
            rank = int(path.parent.name.removeprefix("rank=")) if has_ranks else None
            with pq.ParquetFile(path, pre_buffer=False) as file:
                for batch in file.iter_batches(BATCH_ROWS, use_threads=False):
                    columns, pid = batch.columns, batch["pid"][0].as_py()
                    first = first_graphs.get((pid, rank)) or first_graphs.get(
                        (pid, None)
                    )
                    if first:
                        columns[graph] = pc.add(columns[graph], first)
                    ranks = pa.repeat(pa.scalar(rank, NUMBER), batch.num_rows)
                    yield pa.record_batch([*columns, ranks], schema=schema)

    return Stream(schema, sum(pq.read_metadata(own).num_rows for own in paths), batches)
