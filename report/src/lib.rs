//! Writes the model for people and for their scripts. `docs/report.md` describes each form.
#![forbid(unsafe_code)]

mod advice;
mod answers;
mod changes;
mod completeness;
mod diff;
mod dot;
mod html;
mod json;
mod loops;
mod options;
mod page_data;
mod report;
mod sections;
mod step_answers;
mod structure;
mod style;
mod summary;
mod table;
mod tables;
mod text;
mod words;

pub use diff::{Diff, Gate, Gated, Rules};
pub use dot::write_dot;
pub use html::{write_html, write_html_grouped};
pub use json::write_json;
pub use options::{Detail, TextOptions};
pub(crate) use report::Numbered;
pub use report::Report;
pub use style::Style;
pub use table::{Align, Table};
pub use text::{write_text, write_text_unfolded};
