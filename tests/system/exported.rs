//! Reads exported files as a user's script would.

use crate::harness::Lab;
use serde_json::Value;
use std::collections::{BTreeSet, HashMap};

pub type Row = HashMap<String, String>;

pub fn csv(lab: &Lab, path: &str) -> Vec<Row> {
    csv::Reader::from_reader(lab.read(path).as_bytes()).deserialize().map(Result::unwrap).collect()
}

pub fn distinct<'a>(rows: impl IntoIterator<Item = &'a Row>, column: &str) -> Vec<&'a str> {
    Vec::from_iter(rows.into_iter().map(|row| row[column].as_str()).collect::<BTreeSet<_>>())
}

/// The only process in a JSON file.
pub fn json(lab: &Lab, path: &str) -> Value {
    let mut document: Value = serde_json::from_str(&lab.read(path)).unwrap();
    assert_eq!(document["rocprofiler-sdk-tool"].as_array().unwrap().len(), 1);
    document["rocprofiler-sdk-tool"][0].take()
}

/// The rows as lines, with `|` between the columns.
pub fn sql(lab: &Lab, path: &str, query: &str) -> Vec<String> {
    use rusqlite::types::ValueRef;
    let database = rusqlite::Connection::open_with_flags(
        lab.path(path),
        rusqlite::OpenFlags::SQLITE_OPEN_READ_ONLY,
    )
    .unwrap();
    let mut statement = database.prepare(query).unwrap();
    let columns = statement.column_count();
    let text = |value: ValueRef| match value {
        ValueRef::Integer(number) => number.to_string(),
        ValueRef::Real(number) => number.to_string(),
        ValueRef::Text(text) => String::from_utf8_lossy(text).into(),
        _ => "NULL".into(),
    };
    let line = |row: &rusqlite::Row| {
        Ok(Vec::from_iter((0..columns).map(|index| text(row.get_ref_unwrap(index)))).join("|"))
    };
    statement.query_map([], line).unwrap().map(Result::unwrap).collect()
}
