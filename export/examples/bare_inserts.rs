//! What the benchmark holds the rocpd writer against: SQLite's own time for the same rows.
//!
//! `bare_inserts FROM TO` fills the new database TO with FROM's tables and as many rows, each a copy
//! of its table's first. So nothing is read or computed while it inserts.

use rusqlite::types::Value;
use rusqlite::{Connection, params_from_iter};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, from, to] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: bare_inserts FROM TO".into());
    };
    let (from, to) = (Connection::open(from)?, Connection::open(to)?);
    to.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN")?;
    let mut tables = from.prepare("SELECT name, sql FROM sqlite_schema WHERE type = 'table'")?;
    for table in tables.query_map([], |row| <(String, String)>::try_from(row))? {
        let (name, definition) = table?;
        // A table of unique texts cannot take copies.
        to.execute_batch(&definition.replace("UNIQUE", ""))?;
        let last: Option<i64> =
            from.query_row(&format!("SELECT max(id) - min(id) FROM {name}"), [], |row| row.get(0))?;
        let Some(last) = last else { continue };
        let mut first = from.prepare(&format!("SELECT * FROM {name} LIMIT 1"))?;
        // `id` and `guid` come first, and have defaults.
        let columns = Vec::from_iter(first.column_names().skip(2)).join(",");
        let count = first.column_count();
        let values: Vec<Value> =
            first.query_row([], |row| (2..count).map(|index| row.get(index)).collect())?;
        let places = vec!["?"; values.len()].join(",");
        let mut insert =
            to.prepare(&format!("INSERT INTO {name} ({columns}) VALUES ({places})"))?;
        for _ in 0..=last {
            insert.execute(params_from_iter(&values))?;
        }
    }
    Ok(to.execute_batch("COMMIT")?)
}
