//! Runs SQL on a trace with Perfetto's own trace processor.

use crate::harness::{Lab, source};
use prost::Message;
use serde_json::Value;
use std::fs::{self, File};
use xtask::packages::{NODE, PERFETTO_UI};

const APPEND: i32 = 1;
const FINALIZE: i32 = 2;
const QUERY: i32 = 3;

#[derive(Message)]
struct Stream {
    #[prost(message, repeated, tag = "1")]
    messages: Vec<Rpc>,
}

#[derive(Message)]
struct Rpc {
    #[prost(int64, tag = "1")]
    sequence: i64,
    #[prost(int32, tag = "2")]
    request: i32,
    #[prost(bytes = "vec", tag = "101")]
    trace: Vec<u8>,
    #[prost(message, optional, tag = "103")]
    query: Option<Query>,
    #[prost(message, optional, tag = "203")]
    answer: Option<Answer>,
}

#[derive(Message)]
struct Query {
    #[prost(string, tag = "1")]
    sql: String,
}

#[derive(Message)]
struct Answer {
    #[prost(string, tag = "2")]
    error: String,
    #[prost(message, repeated, tag = "3")]
    batches: Vec<Batch>,
}

#[derive(Message)]
struct Batch {
    /// Each ends with a zero byte.
    #[prost(string, tag = "5")]
    texts: String,
}

/// The rows of each query. A query comes with its number of columns.
pub fn query<const N: usize>(lab: &Lab, trace: &str, queries: [(usize, &str); N]) -> [Value; N] {
    // One text cell for each query spares decoding the other kinds of cell.
    let as_json = |(count, sql): (usize, &str)| {
        let columns = Vec::from_iter((0..count).map(|index| format!("c{index}"))).join(",");
        let sql = format!(
            "WITH rows({columns}) AS ({sql}) SELECT json_group_array(json_array({columns})) FROM rows"
        );
        Rpc { request: QUERY, query: Some(Query { sql }), ..Rpc::default() }
    };
    let load = [
        Rpc { request: APPEND, trace: fs::read(lab.path(trace)).unwrap(), ..Rpc::default() },
        Rpc { request: FINALIZE, ..Rpc::default() },
    ];
    let numbered = load
        .into_iter()
        .chain(queries.map(as_json))
        .zip(0..)
        .map(|(rpc, sequence)| Rpc { sequence, ..rpc });
    fs::write(lab.path("requests"), Stream { messages: numbered.collect() }.encode_to_vec())
        .unwrap();

    let mut node = lab.command(NODE.path("bin/node"));
    node.arg(source("trace_processor.js")).arg(PERFETTO_UI.path("ui")).env_remove("LD_PRELOAD");
    let output = node.stdin(File::open(lab.path("requests")).unwrap()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let answers =
        Stream::decode(&*output.stdout).unwrap().messages.into_iter().filter_map(|rpc| rpc.answer);
    let batches =
        answers.inspect(|answer| assert_eq!(answer.error, "")).flat_map(|answer| answer.batches);
    let texts: String = batches.map(|batch| batch.texts).collect();
    Vec::from_iter(texts.split_terminator('\0').map(|rows| serde_json::from_str(rows).unwrap()))
        .try_into()
        .unwrap()
}

pub const ERRORS: (usize, &str) =
    (2, "SELECT name, value FROM stats WHERE value > 0 AND severity != 'info'");
