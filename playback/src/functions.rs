//! Calls any function of HIP with arguments given as bytes.
#![allow(nonstandard_style)]

use bindings::hip::*;
use std::any::Any;
use std::ffi::{c_char, c_int, c_uchar, c_uint, c_ulonglong, c_ushort, c_void};

/// They would reach files outside the archive.
const TAKING_PATHS: [&str; 4] =
    ["hipModuleLoad", "hipGraphDebugDotPrint", "hipLinkAddFile", "hipLibraryLoadFromFile"];

pub const THREAD_STREAM: u64 = 2;

#[derive(Clone, Copy, PartialEq)]
pub enum Stream {
    Null,
    OfThread,
    Made(archive::Id),
}

/// An id for the thread's own stream, above those of any archive.
pub fn id_of_own_stream(thread: u32) -> archive::Id {
    1 << 62 | u64::from(thread)
}

pub struct Function {
    pub name: &'static str,
    pub parameters: &'static [&'static str],
    stream: &'static str,
    /// Gives `None` if the arguments are too few, or of other sizes.
    pub invoke: unsafe fn(address: usize, arguments: &[&[u8]]) -> Option<u64>,
}

/// # Safety
/// Any bytes are a valid `T`.
unsafe fn read<T>(bytes: &[u8]) -> Option<T> {
    // SAFETY: the size is checked, and the rest is the caller's promise.
    (bytes.len() == size_of::<T>()).then(|| unsafe { bytes.as_ptr().cast::<T>().read_unaligned() })
}

fn as_number(result: &dyn Any) -> u64 {
    let status = result.downcast_ref::<hipError_t>().map(|&status| status.into());
    status.or(result.downcast_ref().copied()).unwrap_or(0)
}

macro_rules! define {
    ($($name:ident($($argument:ident: $kind:ty),*) -> $result:ty, $stream:tt;)*) => {
        static FUNCTIONS: &[Function] = &[$(Function {
            name: stringify!($name),
            parameters: &[$(stringify!($argument)),*],
            stream: stringify!($stream),
            invoke: |address, _arguments| {
                type Signature = unsafe extern "C" fn($($kind),*) -> $result;
                let _arguments = &mut _arguments.iter();
                // SAFETY: the address is this function's, and its parameters are numbers and pointers.
                let result = unsafe {
                    std::mem::transmute::<usize, Signature>(address)($(read::<$kind>(_arguments.next()?)?),*)
                };
                Some(as_number(&result))
            },
        }),*];
    };
}

macro_rules! define_with_roctx {
    ($($hip:tt)*) => { define! {
        roctxMarkA(text: *const c_char) -> (), ();
        roctxRangePushA(name: *const c_char) -> c_int, ();
        roctxRangePop() -> c_int, ();
        roctxRangeStartA(name: *const c_char) -> u64, ();
        roctxRangeStop(handle: u64) -> (), ();
        roctxProfilerPause(thread: u64) -> c_int, ();
        roctxProfilerResume(thread: u64) -> c_int, ();
        $($hip)*
    } };
}

bindings::hip_functions!(define_with_roctx);

impl Function {
    pub fn named(name: &str) -> Option<&'static Self> {
        FUNCTIONS.iter().find(|function| function.name == name)
    }

    /// The one that a replay calls for it.
    pub fn standing_for(name: &str) -> Option<&'static Self> {
        let own = match name {
            "hipModuleLoad" | "hipModuleLoadDataEx" | "hipModuleLoadFatBinary" => {
                "hipModuleLoadData"
            }
            "hipLibraryLoadFromFile" => "hipLibraryLoadData",
            // The program went on because the work was done.
            "hipEventQuery" => "hipEventSynchronize",
            "hipStreamQuery" => "hipStreamSynchronize",
            "hipStreamQuery_spt" => "hipStreamSynchronize_spt",
            _ => name,
        };
        Self::named(own).filter(|_| !TAKING_PATHS.contains(&own))
    }

    /// The stream of a recorded call, if it takes one or implies the thread's own.
    pub fn stream_in(&self, call: &archive::Call) -> Option<Stream> {
        let index = self.stream_index();
        Some(
            match (index.and_then(|own| call.known_at(own)), index.and_then(|own| call.word(own))) {
                (Some((id, _)), _) => Stream::Made(id),
                (_, Some(THREAD_STREAM)) => Stream::OfThread,
                _ if self.name.ends_with("_spt") => Stream::OfThread,
                _ => index.map(|_| Stream::Null)?,
            },
        )
    }

    /// Which argument holds its stream.
    pub fn stream_index(&self) -> Option<usize> {
        self.parameters.iter().position(|&parameter| parameter == self.stream)
    }
}

/// The address of a ROCTx function, if a profiler provides it. It is a weak reference, since
/// dagprof keeps `dlsym` from finding functions that only its preload has.
pub fn roctx_address(name: &str) -> Option<usize> {
    macro_rules! weak {
        ($($name:literal),*) => {
            match name {
                $($name => {
                    let address: usize;
                    // SAFETY: this only reads an entry of the offset table.
                    unsafe {
                        std::arch::asm!(
                            concat!(".weak ", $name),
                            concat!("mov {}, qword ptr [rip + ", $name, "@GOTPCREL]"),
                            out(reg) address,
                        )
                    };
                    address
                })*
                _ => 0,
            }
        };
    }
    let address = weak!(
        "roctxMarkA",
        "roctxRangePushA",
        "roctxRangePop",
        "roctxRangeStartA",
        "roctxRangeStop",
        "roctxProfilerPause",
        "roctxProfilerResume"
    );
    (address != 0).then_some(address)
}
