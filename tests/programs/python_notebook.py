"""Reads the trace of python_annotated.py as a notebook would, and writes what it would show."""

import gc
import json
import pathlib

import dagprof
import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa

trace = dagprof.load()
dispatches, nodes, launches = trace.dispatches, trace.nodes, trace.launches
assert nodes["ranges"].to_pylist() == [["outer <b>", "decorated"], ["awaited"], []]
assert trace.report["steps"]["count"] == 20
assert trace.steps["step"].to_pylist() == list(range(19))
assert trace.graphs["launches"].to_pylist() == [launches.num_rows] == [40]
assert trace.findings["kind"].to_pylist() == [
    finding["kind"] for finding in trace.report["findings"]
]
pathlib.Path("page.html").write_text(trace._repr_html_())
assert "20 steps" in str(trace)
del trace
gc.collect()

total = sum(nodes["total_ns"].to_pylist())
assert dispatches.num_rows == sum(nodes["dispatches"].to_pylist()) == 120
assert sum(sum(batch["duration_ns"].to_pylist()) for batch in dispatches) == total
assert pl.DataFrame(dispatches)["duration_ns"].sum() == total
assert pd.DataFrame.from_arrow(dispatches)["duration_ns"].sum() == total
assert pa.table(dispatches).num_rows == 120
assert duckdb.sql(
    """SELECT sum(duration_ns) = any_value(total_ns)
    FROM dispatches JOIN nodes USING (graph, node) GROUP BY node"""
).fetchall() == [(True,), (True,), (True,)]

try:
    dagprof.load("nowhere")
except dagprof.TraceError as error:
    print(json.dumps({"error": str(error), "file": nodes["file"][0].as_py()}))
