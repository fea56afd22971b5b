//! A typed wrapper around each function.
#![allow(nonstandard_style, clippy::too_many_arguments)]

use super::interception::Interception;
use super::observe::StubFor;
use crate::base::functions::{Arguments, Function, UniqueId, signature, with_undeclared};
use bindings::hip::*;
use std::ffi::{c_char, c_int, c_uchar, c_uint, c_ulonglong, c_ushort, c_void};

/// Some of HIP's functions hand out the addresses of others, which must lead back here.
pub trait Stubs {
    const STUB_FOR: StubFor;
}

/// What a function's result says, as a number: an error code, a handle, or 0.
trait Outcome: Copy {
    fn as_number(self) -> u64 {
        0
    }
}

impl Outcome for hipError_t {
    fn as_number(self) -> u64 {
        self.into()
    }
}

impl Outcome for u64 {
    fn as_number(self) -> u64 {
        self
    }
}

impl Outcome for *mut *mut c_void {
    fn as_number(self) -> u64 {
        self as u64
    }
}

impl Outcome for () {}
impl Outcome for c_int {}
impl Outcome for *const c_char {}
impl Outcome for hipChannelFormatDesc {}

macro_rules! stream_of {
    (()) => {
        None
    };
    ($stream:ident) => {
        Some($stream)
    };
}

macro_rules! define {
    ($($name:ident($($argument:ident: $kind:ty),*) -> $result:ty, $stream:tt;)*) => {
        mod wrapper {
            use super::*;
            $(pub unsafe extern "C-unwind" fn $name<S: Stubs>($($argument: $kind),*) -> $result {
                let arguments = Arguments::$name($($argument),*);
                // SAFETY: these are the call's arguments, `enter` keeps their variant, and
                // `real` was found under its name.
                unsafe {
                    let (mut call, real) = Interception::new(Function::$name);
                    let Arguments::$name($($argument),*) = *call.enter(stream_of!($stream), &arguments) else {
                        std::hint::unreachable_unchecked()
                    };
                    let result = std::mem::transmute::<usize, signature::$name>(real)($($argument),*);
                    call.leave(&arguments, result.as_number(), S::STUB_FOR);
                    result
                }
            })*
        }

        pub fn address_of<S: Stubs>(function: Function) -> usize {
            match function { $(Function::$name => wrapper::$name::<S> as *const () as usize),* }
        }
    };
}

macro_rules! define_all {
    ($($hip:tt)*) => { with_undeclared! { define $($hip)* } };
}

bindings::hip_functions!(define_all);
