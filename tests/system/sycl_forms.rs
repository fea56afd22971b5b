//! Each of DPC++'s ways to make a node, on the OpenCL CPU device.

use crate::harness::{Finished, Lab, line_of, list, program};
use serde_json::{Value, json};

const FORMS: &str = "sycl_forms.cpp";

/// A text on the node's line, its kind and its name. Each node follows the one before.
type Form = (&'static str, &'static str, &'static str);

const RECORDED: &[Form] = &[
    ("host_runs += 1;", "host", "host"),
    ("few, Scale{v})", "kernel", "Scale"),
    ("Scale{v + 1}", "kernel", "Scale"),
    ("v[at] = 1", "kernel", "lambda in record"),
    ("v[at] = 2", "kernel", "lambda in record"),
    ("v[at] = 3", "kernel", "Named"),
    ("Tile{v}", "kernel", "Tile"),
    ("Reset{v}", "kernel", "Reset"),
    ("Reset{v + 1}", "kernel", "Reset"),
    ("Scale{v + 2}", "kernel", "Scale"),
    ("Tile{v + 1}", "kernel", "Tile"),
    ("Reset{v + 2}", "kernel", "Reset"),
    ("host_runs += 2;", "host", "host"),
    ("v + 100", "copy", "copy"),
    ("v + 200", "copy", "copy"),
    ("v + 300", "memset", "memset"),
    ("v + 400", "memset", "memset"),
    ("v + 500", "copy", "copy"),
    ("v + 600", "copy", "copy"),
    ("host_runs += 4;", "host", "host"),
];

const ADDED: &[Form] = &[
    ("host_runs += 8;", "host", "host"),
    ("host_runs += 16;", "host", "host"),
    ("Scale{v + 3}", "kernel", "Scale"),
    ("Scale{v + 4}", "kernel", "Scale"),
    ("*v = 4", "kernel", "lambda in add"),
    ("Tile{v + 2}", "kernel", "Tile"),
    ("host_runs += 32;", "host", "host"),
    ("v + 700", "copy", "copy"),
    ("v + 800", "memset", "memset"),
    ("host_runs += 64;", "host", "host"),
];

#[test]
fn each_form_has_its_name_its_line_and_its_place() {
    for (how, forms, host_runs) in [("recorded", RECORDED, 7), ("added", ADDED, 120)] {
        let lab = Lab::new();
        assert_eq!(lab.trace(FORMS, how).succeeded().stdout, format!("{}\n", 40 * host_runs));
        let report = lab.json();
        let [graph] = list(&report["graphs"]) else { panic!("{report}") };
        let mut nodes = Vec::from(list(&graph["nodes"]));
        nodes.sort_by_key(|node| node["source"]["line"].as_u64());
        let found = |node: &Value| json!([node["source"]["line"], node["kind"], node["name"]]);
        let expected = |&(text, kind, name): &Form| json!([line_of(FORMS, text), kind, name]);
        assert_eq!(
            Value::from_iter(nodes.iter().map(found)),
            Value::from_iter(forms.iter().map(expected))
        );
        let mut chain =
            Vec::from_iter(nodes.windows(2).map(|pair| [0, 1].map(|end| pair[end]["id"].as_u64())));
        chain.sort();
        assert_eq!((&graph["edges"], &graph["launches"]), (&json!(chain), &json!(40)), "{how}");
        assert_eq!(report["processes"][0]["outside_graphs"], json!([]));
    }
}

#[test]
fn exceptions_arrive_as_they_do_untraced() {
    let lab = Lab::new();
    let untraced = Finished::of(lab.command(program(FORMS)).arg("throwing")).succeeded();
    assert_eq!(untraced.stdout, "from add\nfrom a host task\n");
    assert_eq!(lab.trace(FORMS, "throwing").succeeded().stdout, untraced.stdout);
}
