//! Exported files as text, so that they can be compared and searched.

use parquet::file::reader::{FileReader, SerializedFileReader};
use rusqlite::Connection;
use rusqlite::types::Value;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use twox_hash::XxHash3_64;

pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut files = Vec::from_iter(
        paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }),
    );
    files.sort();
    files
}

fn rows(database: &Connection, query: &str) -> Vec<String> {
    let mut statement = database.prepare(query).unwrap();
    let columns = 0..statement.column_count();
    let cell = |value| match value {
        Value::Integer(number) => number.to_string(),
        Value::Text(text) => text,
        other => format!("{other:?}"),
    };
    let line = |row: &rusqlite::Row| {
        Ok(Vec::from_iter(columns.clone().map(|index| cell(row.get_unwrap(index)))).join("|"))
    };
    statement.query_map([], line).unwrap().map(Result::unwrap).collect()
}

fn database_as_text(path: &Path) -> String {
    let database = Connection::open(path).unwrap();
    let tables = rows(&database, "SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY 1");
    let table = |name: &String| {
        let rows = rows(&database, &format!("SELECT * FROM {name}"));
        rows.iter()
            .map(|row| format!("{row}\n"))
            .fold(format!("-- {name}\n"), |all, row| all + &row)
    };
    tables.iter().map(table).collect()
}

fn parquet_as_text(path: &Path) -> String {
    let reader = SerializedFileReader::new(File::open(path).unwrap()).unwrap();
    reader.get_row_iter(None).unwrap().map(|row| row.unwrap().to_string() + "\n").collect()
}

/// By each file's path in the folder.
pub fn as_text(folder: &Path) -> BTreeMap<String, String> {
    let convert = |path: PathBuf| {
        let text = match path.extension().unwrap().to_str().unwrap() {
            "db" => database_as_text(&path),
            "parquet" => parquet_as_text(&path),
            _ => fs::read(&path).unwrap().iter().map(|&byte| char::from(byte)).collect(),
        };
        (path.strip_prefix(folder).unwrap().display().to_string(), text)
    };
    files_in(folder).into_iter().map(convert).collect()
}

pub fn digest(text: &str) -> String {
    format!(
        "{} characters, XXH3 {:016x}\n",
        text.chars().count(),
        XxHash3_64::oneshot(text.as_bytes())
    )
}
