//! Everything that exists once for each function, made from the generated table.
#![allow(nonstandard_style, clippy::too_many_arguments, clippy::enum_variant_names)]

use super::call::Call;
use super::route::route;
use bindings::hip::*;
use std::arch::naked_asm;
use std::ffi::{CStr, c_char, c_int, c_uchar, c_uint, c_ulonglong, c_ushort, c_void};

/// What a function's result says, as a number: an error code, a range's handle, or 0.
pub trait Outcome: Copy {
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
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum Function { $($name),* }

        pub const FUNCTIONS: &[Function] = &[$(Function::$name),*];

        static NAMES: [&CStr; FUNCTIONS.len()] = [$(
            match CStr::from_bytes_with_nul(concat!(stringify!($name), "\0").as_bytes()) {
                Ok(name) => name,
                Err(_) => unreachable!(),
            }
        ),*];

        /// A call's arguments. Few are ever looked at.
        #[allow(dead_code)]
        #[derive(Clone, Copy)]
        pub enum Arguments { $($name($($kind),*)),* }

        /// Each function's type.
        pub mod signature {
            use super::*;
            $(pub type $name = unsafe extern "C-unwind" fn($($kind),*) -> $result;)*
        }

        mod exported {
            use super::*;
            $(
                #[unsafe(naked)]
                #[unsafe(no_mangle)]
                extern "C" fn $name() {
                    naked_asm!("mov r11d, {}", "jmp {}", const Function::$name as u32, sym route)
                }
            )*
        }

        mod wrapper {
            use super::*;
            $(pub unsafe extern "C-unwind" fn $name($($argument: $kind),*) -> $result {
                let arguments = Arguments::$name($($argument),*);
                let (call, real) = Call::enter(Function::$name, stream_of!($stream), &arguments);
                // SAFETY: `real` was found under this function's name, and gets its arguments.
                let result = unsafe { std::mem::transmute::<usize, signature::$name>(real)($($argument),*) };
                call.leave(&arguments, result.as_number());
                result
            })*
        }

        impl Function {
            pub fn wrapper(self) -> usize {
                match self { $(Self::$name => wrapper::$name as *const () as usize),* }
            }
        }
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
    pub fn symbol(self) -> &'static CStr {
        NAMES[self as usize]
    }

    /// Allocates nothing: `dlsym` is called while allocators are being set up.
    pub fn with_symbol(symbol: &[u8]) -> Option<Self> {
        let prefixes: [&[u8]; 3] = [b"hip", b"roctx", b"_Z24hip"];
        prefixes.iter().find(|prefix| symbol.starts_with(prefix))?;
        FUNCTIONS.iter().copied().find(|function| function.symbol().to_bytes() == symbol)
    }

    /// The name in the program's source. Two functions are also exported under mangled names.
    pub fn name(self) -> &'static [u8] {
        let symbol = self.symbol().to_bytes();
        symbol.strip_prefix(b"_Z24").map_or(symbol, |mangled| &mangled[..24])
    }

    pub fn is_roctx(self) -> bool {
        self as usize <= Self::roctxProfilerResume as usize
    }

    /// Whether a null stream means the calling thread's own.
    pub fn uses_thread_stream(self) -> bool {
        self.symbol().to_bytes().ends_with(b"_spt")
    }
}
