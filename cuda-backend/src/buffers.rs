//! The buffers that CUPTI writes its records to.
//!
//! CUPTI keeps a buffer while any work in it is unfinished, so a small one loses little to a kill.
//! But each costs the program's thread time. So their size follows the rate at which they fill.

use bindings::cuda::CUcontext;
use collector::lock;
use std::sync::Mutex;
use trace_log::now;

const LEAST_BYTES: usize = 32 << 10;
/// Each has this much address space, of which CUPTI is told only a part.
const MOST_BYTES: usize = 4 << 20;
/// How long one should last.
const LIFE_NS: std::ops::Range<u64> = 25_000_000..75_000_000;
/// Used ones are kept, since new memory costs a page fault for every few records.
const MOST_SPARE: usize = 4;

struct Supply {
    bytes: usize,
    last_given: u64,
    spare: Vec<usize>,
    /// Each with the bytes that are used.
    filled: Vec<(usize, usize)>,
}

static SUPPLY: Mutex<Supply> =
    Mutex::new(Supply { bytes: LEAST_BYTES, last_given: 0, spare: Vec::new(), filled: Vec::new() });

pub unsafe extern "C" fn give(buffer: *mut *mut u8, size: *mut usize, most_records: *mut usize) {
    let (mut supply, time) = (lock(&SUPPLY), now());
    let life = time.saturating_sub(std::mem::replace(&mut supply.last_given, time));
    if !LIFE_NS.contains(&life) {
        let bytes = if life < LIFE_NS.start { supply.bytes * 2 } else { supply.bytes / 2 };
        supply.bytes = bytes.clamp(LEAST_BYTES, MOST_BYTES);
    }
    // SAFETY: CUPTI passes places for all three. A null buffer makes it count the records as dropped.
    unsafe {
        *buffer = supply
            .spare
            .pop()
            .map_or_else(|| libc::malloc(MOST_BYTES).cast(), |spare| spare as *mut u8);
        (*size, *most_records) = (supply.bytes, 0);
    }
}

/// It is read later, since CUPTI may keep the program's calls waiting until this returns.
pub extern "C" fn take(_: CUcontext, _: u32, buffer: *mut u8, _: usize, used: usize) {
    lock(&SUPPLY).filled.extend((!buffer.is_null()).then_some((buffer as usize, used)));
}

/// Gives `read` each filled buffer, with the bytes that are used. Returns whether there was any.
pub fn empty_each(read: impl Fn(*mut u8, usize)) -> bool {
    let filled = std::mem::take(&mut lock(&SUPPLY).filled);
    for &(buffer, used) in &filled {
        read(buffer as *mut u8, used);
        let mut supply = lock(&SUPPLY);
        if supply.spare.len() < MOST_SPARE {
            supply.spare.push(buffer);
        } else {
            // SAFETY: it is from `give`, and CUPTI has handed it back.
            unsafe { libc::free(buffer as *mut _) };
        }
    }
    !filled.is_empty()
}
