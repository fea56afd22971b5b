//! The calling thread's number in the archive, and its current device.

use crate::base::Arguments::{self, *};
use crate::base::{Call, ask};
use std::cell::Cell;
use std::sync::atomic::{AtomicU32, Ordering};

thread_local! {
    static NUMBER: Cell<Option<u32>> = const { Cell::new(None) };
    static DEVICE: Cell<i32> = const { Cell::new(0) };
}

pub fn number() -> u32 {
    static NUMBERS: AtomicU32 = AtomicU32::new(0);
    NUMBER.get().unwrap_or_else(|| {
        let number = NUMBERS.fetch_add(1, Ordering::Relaxed);
        NUMBER.set(Some(number));
        number
    })
}

pub fn device() -> i32 {
    DEVICE.get()
}

/// For a call that has succeeded.
pub fn follow_device(call: &Call, arguments: &Arguments) {
    let device = match *arguments {
        hipSetDevice(device) => Some(device),
        hipCtxCreate(..)
        | hipCtxSetCurrent(_)
        | hipCtxPushCurrent(_)
        | hipCtxPopCurrent(_)
        | hipSetValidDevices(..) => ask(call, |hip| hip.device()),
        _ => None,
    };
    DEVICE.set(device.unwrap_or(DEVICE.get()));
}
