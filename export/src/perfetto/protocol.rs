//! The few messages of Perfetto's trace format that we write, with its field numbers.

use prost::Message;

pub const SLICE_BEGIN: i32 = 1;
pub const SLICE_END: i32 = 2;
pub const INSTANT: i32 = 3;

/// Traces that are written one after the other are one trace.
#[derive(Message)]
pub struct Trace {
    #[prost(message, required, tag = "1")]
    pub packet: Packet,
}

#[derive(Message)]
pub struct Packet {
    #[prost(uint64, optional, tag = "8")]
    pub timestamp: Option<u64>,
    #[prost(uint32, tag = "10")]
    pub sequence: u32,
    #[prost(message, optional, tag = "11")]
    pub event: Option<Event>,
    #[prost(message, optional, tag = "60")]
    pub track: Option<Track>,
}

#[derive(Message)]
pub struct Track {
    #[prost(uint64, tag = "1")]
    pub uuid: u64,
    #[prost(string, tag = "2")]
    pub name: String,
    #[prost(message, optional, tag = "3")]
    pub process: Option<Process>,
    #[prost(message, optional, tag = "4")]
    pub thread: Option<Thread>,
    #[prost(uint64, tag = "5")]
    pub parent: u64,
}

#[derive(Message)]
pub struct Process {
    #[prost(uint32, tag = "1")]
    pub pid: u32,
    #[prost(string, tag = "6")]
    pub name: String,
}

#[derive(Message)]
pub struct Thread {
    #[prost(uint32, tag = "1")]
    pub pid: u32,
    #[prost(uint32, tag = "2")]
    pub tid: u32,
}

#[derive(Message)]
pub struct Event {
    #[prost(message, repeated, tag = "4")]
    pub arguments: Vec<Argument>,
    #[prost(int32, tag = "9")]
    pub kind: i32,
    #[prost(uint64, tag = "11")]
    pub track: u64,
    #[prost(string, tag = "22")]
    pub category: String,
    #[prost(string, tag = "23")]
    pub name: String,
    #[prost(fixed64, repeated, packed = "false", tag = "47")]
    pub arrows_out: Vec<u64>,
    #[prost(fixed64, repeated, packed = "false", tag = "48")]
    pub arrows_in: Vec<u64>,
}

#[derive(Message)]
pub struct Argument {
    #[prost(uint64, optional, tag = "3")]
    pub number: Option<u64>,
    #[prost(string, optional, tag = "6")]
    pub text: Option<String>,
    #[prost(string, tag = "10")]
    pub name: String,
}

impl Event {
    pub fn new(category: &str, name: &str) -> Self {
        Self { category: category.into(), name: name.into(), ..Self::default() }
    }

    /// Adds the argument, if it has a value.
    pub fn number(mut self, name: &str, value: Option<impl Into<u64>>) -> Self {
        self.arguments.extend(value.map(|value| Argument {
            name: name.into(),
            number: Some(value.into()),
            text: None,
        }));
        self
    }

    pub fn text(mut self, name: &str, value: Option<impl Into<String>>) -> Self {
        self.arguments.extend(value.map(|value| Argument {
            name: name.into(),
            number: None,
            text: Some(value.into()),
        }));
        self
    }
}
