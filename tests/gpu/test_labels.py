"""The modules, operators and Python lines of a decoding step's nodes."""

import json

from harness import DECODE, HERE, Trace, run

SMALL = [*DECODE, "--layers", 2, "--steps", 10]


def kernels_of(trace):
    graph = max(trace.report["graphs"], key=lambda graph: graph["launches"])
    return [node for node in graph["nodes"] if node["kind"] == "kernel"]


def test_kernels_have_the_operators_of_an_eager_run_and_equal_outputs():
    trace = Trace(*SMALL)
    kernels = kernels_of(trace)
    labelled = [own for own in kernels if {"module", "op", "input_shapes"} <= set(own)]
    part, whole = (
        sum(node["time_ns"]["total"] for node in nodes) for nodes in [labelled, kernels]
    )
    print(f"{part / whole:.2%} of the kernels' time has labels")
    assert part >= 0.99 * whole
    assert "model.layers.1.mlp.down_proj" in {node["module"] for node in labelled}
    assert {node["source"]["file"] for node in kernels} == {str(HERE / "decode.py")}

    eager = json.loads(run(*SMALL, "--eager-operators").stdout)
    assert [node.get("op") for node in kernels] == eager
    traced, untraced = (json.loads(own.stdout) for own in [trace.run, run(*SMALL)])
    assert traced["checksum"] == untraced["checksum"]


def test_a_compiled_step_names_its_triton_kernels_and_their_source():
    kernels = kernels_of(Trace(*SMALL, "--compile"))
    generated = [node for node in kernels if node["name"].startswith("triton_")]
    assert generated
    for node in generated:
        assert {"generated at", "source nodes", "op"} <= set(node["attributes"]), node
        assert node["source"]["file"] == str(HERE / "decode.py")
