//! The report as one page that needs nothing else. Its source is in `page/`.

use crate::Report;
use crate::diff::{Diff, DiffData};
use crate::page_data::PageData;
use graph_model::GroupBy;
use std::cmp::Reverse;
use std::io::{self, Write};

macro_rules! page_files {
    ($($name:literal),*) => { [$(include_str!(concat!("../page/", $name))),*] };
}

/// Each after those that it imports.
const MODULES: &[&str] = &page_files!(
    "words.js",
    "dom.js",
    "address.js",
    "links.js",
    "selection.js",
    "folding.js",
    "layout.js",
    "shapes.js",
    "graph.js",
    "tracks.js",
    "timeline.js",
    "table.js",
    "groups.js",
    "details.js",
    "diff.js",
    "chart.js",
    "steps.js",
    "main.js"
);

/// Writes the report as one page.
pub fn write_html(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    write_html_grouped(report, None, out)
}

/// The same, with each graph's table opening on this grouping.
pub fn write_html_grouped(
    report: &Report,
    group_by: Option<GroupBy>,
    out: &mut dyn Write,
) -> io::Result<()> {
    write_page(report, group_by, None, out)
}

impl Diff<'_> {
    /// Writes the new run's page, with the changes marked.
    pub fn write_html(&self, out: &mut dyn Write) -> io::Result<()> {
        write_page(self.reports[1], None, Some(self.data()), out)
    }
}

/// The modules become one, in which their imports are already in scope.
fn without_imports(mut module: &str) -> &str {
    while let Some((_, import)) = module.split_once("\nimport ") {
        module = import.split_once(';').map_or("", |(_, rest)| rest);
    }
    module
}

fn write_page(
    report: &Report,
    group_by: Option<GroupBy>,
    diff: Option<DiffData>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut summaries = report.summaries(report.is_job() || diff.is_some());
    summaries.sort_by_key(|summary| Reverse(summary.weight()));
    let data = PageData::new(report, &summaries, group_by, diff);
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
