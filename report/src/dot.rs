//! The graphs for Graphviz.

use crate::Report;
use crate::answers::title;
use crate::words::{duration, percent, place, printable, shortened};
use std::collections::HashSet;
use std::io::{self, Write};

/// In a label, Graphviz acts on backslashes and on character entities.
fn label(lines: &[String]) -> String {
    let escape = |line: &String| {
        printable(line).replace('\\', r"\\").replace('"', "\\\"").replace('&', "&amp;")
    };
    Vec::from_iter(lines.iter().filter(|line| !line.is_empty()).map(escape)).join(r"\n")
}

pub fn write_dot(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "digraph dagprof {{\n  graph [fontname=Helvetica];")?;
    writeln!(
        out,
        "  node [shape=box, style=\"rounded,filled\", colorscheme=blues9, fontname=Helvetica];"
    )?;
    for summary in report.summaries(report.is_job()) {
        let (number, graph) = (summary.first().number, summary.graph());
        writeln!(
            out,
            "  subgraph cluster_{number} {{\n    label=\"{}\";",
            label(&[title(&summary)])
        )?;
        let path = graph.critical_path().unwrap_or_default();
        let critical_nodes: HashSet<_> = path.iter().collect();
        let critical_edges: HashSet<_> = path.windows(2).map(|pair| (pair[0], pair[1])).collect();
        let pen = |is_critical| {
            if is_critical { "color=\"#d95f02\", penwidth=3" } else { "color=\"#666666\"" }
        };
        let longest = graph.nodes.iter().filter_map(|node| node.times.median()).max().unwrap_or(0);
        for (id, node) in (0..).zip(&graph.nodes) {
            let measured = node.times.median().zip(graph.share(&node.times));
            let time = measured.map(|(ns, share)| format!("{}, {}", duration(ns), percent(share)));
            let lines = [
                format!("{id} {}", shortened(&node.names())),
                place(node.source.as_ref()),
                time.unwrap_or_default(),
            ];
            let shade = |(ns, _)| (1 + 4 * u128::from(ns) / u128::from(longest.max(1))).to_string();
            let (fill, pen) =
                (measured.map_or("#ffffff".into(), shade), pen(critical_nodes.contains(&id)));
            writeln!(
                out,
                "    g{number}_{id} [label=\"{}\", fillcolor=\"{fill}\", {pen}];",
                label(&lines)
            )?;
            if let Some(parent) = node.parent {
                writeln!(
                    out,
                    "    g{number}_{parent} -> g{number}_{id} [style=dotted, arrowhead=none];"
                )?;
            }
        }
        for edge @ (from, to) in &graph.edges {
            writeln!(
                out,
                "    g{number}_{from} -> g{number}_{to} [{}];",
                pen(critical_edges.contains(edge))
            )?;
        }
        writeln!(out, "  }}")?;
    }
    writeln!(out, "}}")
}
