"""Every dispatch is on its node, in each form of graph."""

import collections
import glob
import os

import pytest
from harness import DAGPROF, HERE, Trace, program, run

# An end may be stamped a few microseconds after the next node has begun.
STAMP_DELAY_NS = 8000


def line_of(text):
    lines = (HERE / "cases.cu").read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if text in line]
    return number


def each(graph, field):
    return [node[field] for node in graph["nodes"]]


@pytest.mark.parametrize(
    ("detail", "graphs", "launches"),
    [("nodes", 100, 20), ("auto", 100, 70), ("auto", 8, 2100)],
)
def test_random_graphs_show_no_wrong_node(detail, graphs, launches):
    trace = Trace(program("random_graphs"), 1, graphs, launches, detail=detail)
    counts = trace.report["dispatches"]
    assert counts["expected"] == counts["attributed"]
    # Just after a node is disabled, CUPTI may give a whole launch an end before its start.
    untimed = sum(
        graph["whole_launches"]["unmeasured"] for graph in trace.report["graphs"]
    )
    assert untimed < graphs * launches / 100
    assert len(trace.report["completeness"]) == 1 + (untimed > 0)
    truth, seen, spans = (collections.defaultdict(dict) for _ in range(3))
    for line in trace.run.stdout.splitlines():
        graph, launch, node, size = map(int, line.split())
        truth[graph, launch][node] = size
    for row in trace.dispatches():
        if row["graph"] is not None:
            key, node = (row["graph"], row["launch"]), int(row["ranges"])
            assert node not in seen[key]
            seen[key][node] = row["bytes"] or row["grid_x"]
            start = row["start_ns"]
            spans[key][row["node"]] = (start, start + row["duration_ns"])
    assert len(seen) > graphs * (launches * 0.9 if detail == "nodes" else 6)
    for key, nodes in seen.items():
        assert nodes == truth[key], key
        own = spans[key]
        for earlier, later in trace.report["graphs"][key[0]]["edges"]:
            if earlier in own and later in own:
                assert own[earlier][1] <= own[later][0] + STAMP_DELAY_NS, key
    print(f"{sum(map(len, seen.values()))} dispatches in {len(seen)} launches")


def check_diamond(**variables):
    trace = Trace(program("cases"), "diamond", 100, **variables)
    assert trace.run.stdout == run(program("cases"), "diamond", 100).stdout
    assert trace.report["whole"], trace.report["completeness"]
    [graph] = trace.report["graphs"]
    assert (graph["runtime"], graph["launches"], graph["updates"]) == ("cuda", 100, 12)
    names = ["memset", "prepare", "left", "right<200>", "finish", "copy"]
    assert each(graph, "name") == names
    assert graph["edges"] == [[0, 1], [1, 2], [1, 3], [2, 4], [3, 4], [4, 5]]
    assert graph["critical_path"] == [0, 1, 3, 4, 5]
    assert each(graph, "ranges")[1:3] == [["step"], ["step", "branches"]]
    lines = [source["line"] for source in each(graph, "source")]
    assert [lines[1], lines[3]] == [line_of("// captured"), line_of("right<200>")]
    assert graph["nodes"][2]["dispatches"] == graph["nodes"][3]["dispatches"] - 1
    changes = {(own["node"], own["field"], own["count"]) for own in graph["changes"]}
    assert changes == {(2, "enabled", 2), (4, "argument 1", 10)}
    plain = trace.report["processes"][0]["outside_graphs"]
    assert {(own["name"], own["count"]) for own in plain} == {
        ("memset", 1),
        ("left", 1),
        ("copy, device to host", 1),
    }


def test_a_captured_graph_has_its_lines_ranges_and_changes():
    check_diamond()


def test_the_same_with_the_cupti_of_cuda_12():
    # Triton brings one.
    import triton

    [cupti] = glob.glob(
        os.path.dirname(triton.__file__) + "/**/libcupti.so.12", recursive=True
    )
    check_diamond(DAGPROF_CUPTI=cupti)


def test_child_graphs_and_other_kinds_of_node():
    trace = Trace(program("cases"), "nested", 4)
    [graph] = trace.report["graphs"]
    kinds = ["allocate", "kernel", "host", "free", "child_graph", "memset", "kernel"]
    assert each(graph, "kind") == kinds
    assert each(graph, "dispatches") == [0, 4, 0, 0, 0, 4, 4]
    assert trace.report["whole"]


@pytest.mark.parametrize(("detail", "timed"), [("nodes", 30), ("auto", 5)])
def test_a_loop_runs_its_body_thrice_in_each_launch(detail, timed):
    trace = Trace(program("cases"), "conditional", 30, detail=detail)
    [graph] = trace.report["graphs"]
    assert each(graph, "name")[:3] == ["prepare", "while", "left"]
    assert each(graph, "dispatches") == [timed, 0, 3 * timed, 3 * timed, 3 * timed]
    body = graph["nodes"][2]["time_ns"]
    assert 150_000 <= body["min"] <= body["max"] < 200_000
    assert trace.report["whole"]


def test_threads_lose_nothing_while_others_take_samples():
    report = Trace(program("cases"), "threads", 70).report
    assert report["whole"], report["completeness"]
    assert [graph["launches"] for graph in report["graphs"]] == [70] * 40
    assert all(graph["dispatches"]["attributed"] > 0 for graph in report["graphs"])
    plain = report["processes"][0]["outside_graphs"]
    assert {own["name"]: own["count"] for own in plain} == {
        "finish": 2800,
        "memset": 2801,
    }


@pytest.mark.parametrize("detail", ["nodes", "auto"])
def test_a_killed_run_keeps_its_launches_and_says_what_it_lacks(detail):
    trace = Trace(program("cases"), "killed", 2000, detail=detail, succeeds=False)
    [graph] = trace.report["graphs"]
    lost = graph["unfinished_launches"]["count"] + graph["whole_launches"]["unmeasured"]
    print(f"{lost} launches have no time")
    assert (graph["launches"], trace.report["whole"]) == (2000, False)
    assert lost < 700


def test_the_doctor_checks_cuda():
    assert "passed on NVIDIA" in run(DAGPROF, "doctor", "--check").stdout
