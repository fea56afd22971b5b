//! The report as one page that needs nothing else. Its source is in `page/`.

use crate::Numbered;
use crate::answers::{Answer, answers, title};
use crate::diff::{Diff, DiffData};
use crate::json::GraphFields;
use crate::summary::Summary;
use crate::words::who;
use crate::{Detail, Report, completeness};
use serde::Serialize;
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

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct PageData<'a> {
    command: Option<String>,
    is_whole: bool,
    completeness: Vec<String>,
    graphs: Vec<Graph<'a>>,
    diff: Option<DiffData<'a>>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Graph<'a> {
    #[serde(flatten)]
    fields: GraphFields<'a>,
    title: String,
    process: String,
    lane: &'a str,
    answers: Vec<Answer>,
}

impl<'a> Graph<'a> {
    fn new(summary: &'a Summary) -> Self {
        Self {
            fields: GraphFields::new(Numbered { graph: summary.graph(), ..summary.first() }),
            title: title(summary),
            process: who(summary.first().process),
            lane: summary.graph().runtime.lane(),
            answers: answers(summary, Detail::Summary),
        }
    }
}

/// Writes the report as one page.
pub fn write_html(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    write_page(report, None, out)
}

impl Diff<'_> {
    /// Writes the new run's page, with the changes marked.
    pub fn write_html(&self, out: &mut dyn Write) -> io::Result<()> {
        write_page(self.reports[1], Some(self.data()), out)
    }
}

/// The modules become one, in which their imports are already in scope.
fn without_imports(mut module: &str) -> &str {
    while let Some((_, import)) = module.split_once("\nimport ") {
        module = import.split_once(';').map_or("", |(_, rest)| rest);
    }
    module
}

fn write_page(report: &Report, diff: Option<DiffData>, out: &mut dyn Write) -> io::Result<()> {
    let summaries = report.summaries(report.is_job() || diff.is_some());
    let data = PageData {
        command: report.processes.first().map(|process| process.origin.command.join(" ")),
        is_whole: report.is_whole(),
        completeness: completeness::sentences(report, Detail::Summary),
        graphs: summaries.iter().map(Graph::new).collect(),
        diff,
    };
    // Without a `<`, no text of the program's can end the element that holds it.
    let data = serde_json::to_string(&data)?.replace('<', "\\u003c");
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

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use ts_rs::{Config, TS, TypeVisitor};

    struct Declarations(BTreeSet<String>);

    impl TypeVisitor for Declarations {
        fn visit<T: TS + 'static + ?Sized>(&mut self) {
            let config = Config::new().with_large_int("number");
            if T::output_path().is_some() && self.0.insert(T::decl(&config) + "\n") {
                T::visit_dependencies(self);
            }
        }
    }

    #[test]
    fn the_pages_types_are_those_of_its_data() {
        let mut declarations = Declarations(BTreeSet::new());
        declarations.visit::<super::PageData>();
        let head = "// Generated from the report's structs: UPDATE_EXPECT=1 cargo test\n\n";
        let text = head.to_string() + &String::from_iter(declarations.0);
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/page/data.d.ts");
        expect_test::expect_file![path].assert_eq(&text);
    }
}
