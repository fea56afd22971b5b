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
mod options;
mod report;
mod style;
mod summary;
mod table;
mod tables;
mod text;
mod words;

pub use diff::{Diff, Gate, Gated, Rules};
pub use dot::write_dot;
pub use html::write_html;
pub use json::write_json;
pub use options::{Detail, TextOptions};
pub(crate) use report::Numbered;
pub use report::Report;
pub use style::Style;
pub use table::{Align, Table};
pub use text::write_text;
