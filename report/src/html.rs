//! The report as one page that needs nothing else. Its source is in `page/`.

use crate::answers::{answers, title};
use crate::summary::Summary;
use crate::words::who;
use crate::{Detail, Numbered, Report, completeness, json};
use serde_json::{Value, json};
use std::io::{self, Write};

macro_rules! page_files {
    ($($name:literal),*) => { [$(include_str!(concat!("../page/", $name))),*] };
}

/// Each after those that it imports.
const MODULES: &[&str] = &page_files!(
    "words.js",
    "dom.js",
    "selection.js",
    "folding.js",
    "layout.js",
    "shapes.js",
    "graph.js",
    "timeline.js",
    "table.js",
    "details.js",
    "diff.js",
    "main.js"
);

pub fn write_html(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    write_page(report, None, out)
}

fn graph(summary: &Summary) -> Value {
    let mut fields = json::graph(Numbered { graph: summary.graph(), ..summary.first() });
    fields["title"] = title(summary).into();
    fields["process"] = who(summary.first().process).into();
    fields["lane"] = summary.graph().runtime.lane().into();
    fields["answers"] = json!(answers(summary, Detail::Summary));
    fields
}

/// The modules become one, in which their imports are already in scope.
fn without_imports(mut module: &str) -> &str {
    while let Some((_, import)) = module.split_once("\nimport ") {
        module = import.split_once(';').map_or("", |(_, rest)| rest);
    }
    module
}

pub fn write_page(report: &Report, diff: Option<Value>, out: &mut dyn Write) -> io::Result<()> {
    let data = json!({
        "command": report.processes.first().map(|process| process.origin.command.join(" ")),
        "is_whole": report.is_whole(),
        "completeness": completeness::sentences(report, Detail::Summary),
        "graphs": Vec::from_iter(report.summaries(report.is_job() || diff.is_some()).iter().map(graph)),
        "diff": diff,
    });
    // Without a `<`, no text of the program's can end the element that holds it.
    let data = data.to_string().replace('<', "\\u003c");
    let [body, style] = page_files!("index.html", "style.css");
    let script = String::from_iter(MODULES.iter().map(|module| without_imports(module)));
    let parts = format!(
        "<script type=\"application/json\" id=\"data\">{data}</script>\n<script type=\"module\">{script}</script>\n</body>"
    );
    let page = body
        .replace("</head>", &format!("<style>{style}</style>\n</head>"))
        .replace("</body>", &parts);
    out.write_all(page.as_bytes())
}
