//! Perfetto's events. A trace has millions, so they are encoded as they are put together.

use prost::encoding::WireType::{self, LengthDelimited, SixtyFourBit, Varint};
use prost::encoding::{encoded_len_varint, key_len};

#[derive(Clone, Copy)]
pub enum Kind {
    SliceBegin = 1,
    SliceEnd = 2,
    Instant = 3,
}

// The numbers of fields: of a trace, a packet, an event and an argument.
const PACKET: u32 = 1;

const TIMESTAMP: u32 = 8;
const SEQUENCE: u32 = 10;
const EVENT: u32 = 11;

const ARGUMENT: u32 = 4;
const KIND: u32 = 9;
const TRACK: u32 = 11;
const CATEGORY: u32 = 22;
const NAME: u32 = 23;
const ARROW_OUT: u32 = 47;
const ARROW_IN: u32 = 48;

const NUMBER: u32 = 3;
const TEXT: u32 = 6;
const ARGUMENT_NAME: u32 = 10;

/// Enough for most events.
const USUAL_BYTES: usize = 384;

#[inline]
fn put_varint(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

#[inline]
fn put_key(out: &mut Vec<u8>, field: u32, wire: WireType) {
    put_varint(out, u64::from(field) << 3 | wire as u64);
}

#[inline]
fn put_number(out: &mut Vec<u8>, field: u32, value: u64) {
    put_key(out, field, Varint);
    put_varint(out, value);
}

/// The start of a field that is `length` bytes long.
#[inline]
fn put_length(out: &mut Vec<u8>, field: u32, length: usize) {
    put_key(out, field, LengthDelimited);
    put_varint(out, length as u64);
}

#[inline]
fn put_text(out: &mut Vec<u8>, field: u32, text: &str) {
    put_length(out, field, text.len());
    out.extend_from_slice(text.as_bytes());
}

fn number_bytes(field: u32, value: u64) -> usize {
    key_len(field) + encoded_len_varint(value)
}

fn delimited_bytes(field: u32, length: usize) -> usize {
    number_bytes(field, length as u64) + length
}

/// Its encoded fields.
#[derive(Default)]
pub struct Event(Vec<u8>);

impl Event {
    pub fn new(category: &str, name: &str) -> Self {
        let mut fields = Vec::with_capacity(USUAL_BYTES);
        put_text(&mut fields, CATEGORY, category);
        put_text(&mut fields, NAME, name);
        Self(fields)
    }

    /// Adds the argument, if it has a value.
    #[inline]
    pub fn number(mut self, name: &str, value: Option<impl Into<u64>>) -> Self {
        if let Some(value) = value.map(Into::into) {
            self.begin_argument(name, number_bytes(NUMBER, value));
            put_number(&mut self.0, NUMBER, value);
        }
        self
    }

    #[inline]
    pub fn text(mut self, name: &str, value: Option<&str>) -> Self {
        if let Some(value) = value {
            self.begin_argument(name, delimited_bytes(TEXT, value.len()));
            put_text(&mut self.0, TEXT, value);
        }
        self
    }

    #[inline]
    fn begin_argument(&mut self, name: &str, value_bytes: usize) {
        put_length(&mut self.0, ARGUMENT, delimited_bytes(ARGUMENT_NAME, name.len()) + value_bytes);
        put_text(&mut self.0, ARGUMENT_NAME, name);
    }

    pub fn start_arrow(&mut self, id: u64) {
        self.add_arrow(ARROW_OUT, id);
    }

    pub fn end_arrow(&mut self, id: u64) {
        self.add_arrow(ARROW_IN, id);
    }

    fn add_arrow(&mut self, field: u32, id: u64) {
        put_key(&mut self.0, field, SixtyFourBit);
        self.0.extend_from_slice(&id.to_le_bytes());
    }

    /// As a trace of one packet.
    pub fn write(&self, out: &mut Vec<u8>, sequence: u32, time: u64, kind: Kind, track: u64) {
        let event = number_bytes(KIND, kind as u64) + number_bytes(TRACK, track) + self.0.len();
        let head = number_bytes(TIMESTAMP, time) + number_bytes(SEQUENCE, sequence.into());
        put_length(out, PACKET, head + delimited_bytes(EVENT, event));
        put_number(out, TIMESTAMP, time);
        put_number(out, SEQUENCE, sequence.into());
        put_length(out, EVENT, event);
        put_number(out, KIND, kind as u64);
        put_number(out, TRACK, track);
        out.extend_from_slice(&self.0);
    }
}
