//! The bytes of `events.bin`: a header, and a frame for each event.

use crate::{Event, Problem, VERSION};
use twox_hash::XxHash3_64;

pub const MAX_EVENT_BYTES: usize = 4 << 20;
pub const HEADER_BYTES: usize = 12;
pub const PREFIX_BYTES: usize = 16;

const MAGIC: &[u8; 8] = b"DAGPRHRR";
const UPSTREAM_MAGIC: [u8; 4] = 0x5252_4845_u32.to_le_bytes();

pub fn header() -> Vec<u8> {
    [&MAGIC[..], &VERSION.to_le_bytes()].concat()
}

/// `found` is the whole header, or what a cut has left of it.
pub fn check_header(found: &[u8]) -> Result<(), Problem> {
    match found.strip_prefix(MAGIC).map(<[u8; 4]>::try_from) {
        _ if header().starts_with(found) => Ok(()),
        Some(Ok(version)) => Err(Problem::Version(u32::from_le_bytes(version))),
        _ if found.starts_with(&UPSTREAM_MAGIC) => Err(Problem::Upstream),
        _ => Err(Problem::Foreign),
    }
}

/// The length has a checksum of its own, so that a damaged one is not taken for a cut file.
fn checked_length(length: u32) -> [u8; 8] {
    let check = XxHash3_64::oneshot(&length.to_le_bytes());
    (check << 32 | u64::from(length)).to_le_bytes()
}

fn too_long(length: usize) -> Problem {
    Problem::TooLong { what: "an event", length: length as u64, limit: MAX_EVENT_BYTES as u64 }
}

pub fn encode(event: &Event) -> Result<Vec<u8>, Problem> {
    let mut frame =
        postcard::to_extend(event, vec![0; PREFIX_BYTES]).map_err(std::io::Error::other)?;
    let (prefix, payload) = frame.split_at_mut(PREFIX_BYTES);
    if payload.len() > MAX_EVENT_BYTES {
        return Err(too_long(payload.len()));
    }
    prefix[..8].copy_from_slice(&checked_length(payload.len() as u32));
    prefix[8..].copy_from_slice(&XxHash3_64::oneshot(payload).to_le_bytes());
    Ok(frame)
}

/// `None` if the prefix is damaged.
pub fn payload_length(prefix: &[u8; PREFIX_BYTES]) -> Option<Result<usize, Problem>> {
    let length = u32::from_le_bytes(*prefix.first_chunk()?);
    (prefix[..8] == checked_length(length)).then(|| match length as usize {
        length @ ..=MAX_EVENT_BYTES => Ok(length),
        length => Err(too_long(length)),
    })
}

pub fn decode(prefix: &[u8; PREFIX_BYTES], payload: &[u8]) -> Result<Event, &'static str> {
    if prefix[8..] != XxHash3_64::oneshot(payload).to_le_bytes() {
        return Err("it does not match its checksum");
    }
    match postcard::take_from_bytes(payload) {
        Ok((event, [])) => Ok(event),
        _ => Err("it is of no known form"),
    }
}
