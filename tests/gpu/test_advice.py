"""The report names a planted fault, and mending it gains what was predicted, measured untraced."""

import pytest
from harness import Trace, program, run

FAULTS = [
    "slow_node",
    "off_critical_path",
    "needless_edge",
    "host_bound_loop",
    "rebuild",
]
NODES = {
    "slow_node": ["suspect"],
    "off_critical_path": ["suspect"],
    "needless_edge": ["work", "work"],
}


@pytest.mark.parametrize("kernel_us", [5, 20, 100])
@pytest.mark.parametrize("fault", FAULTS)
def test_the_advice_comes_true(fault, kernel_us):
    planted, fixed = (
        float(run(program("faults"), fault, state, kernel_us).stdout)
        for state in ["planted", "fixed"]
    )
    report = Trace(program("faults"), fault, "planted", kernel_us).report
    graph = report["graphs"][0]
    # Thirty runs of one kernel always outweigh the fault, if they could take no time.
    findings = [own for own in report["findings"] if own["kind"] != "slow_kernel"]
    if fault == "off_critical_path":
        finding = {"saves_ns": 0, "nodes": [graph["longest_off_path"]]}
    else:
        finding = findings[0]
        assert finding["kind"] == fault
    nodes = graph["nodes"]
    predicted, gained = finding["saves_ns"] / 1e3, planted - fixed
    error = (predicted - gained) / fixed
    print(
        f"launch {fixed:.0f} us, predicted {predicted:.0f}, gained {gained:.0f}: {error:+.1%}"
    )
    assert [nodes[node]["name"] for node in finding["nodes"]] == NODES.get(fault, [])
    assert abs(error) < 0.15


def test_a_mended_program_gets_none_of_that_advice():
    report = Trace(program("faults"), "rebuild", "fixed", 20).report
    assert {own["kind"] for own in report["findings"]} <= {"slow_node", "slow_kernel"}
