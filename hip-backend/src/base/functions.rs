//! The functions of HIP and ROCTx, and their arguments, made from the generated table.
#![allow(nonstandard_style, clippy::too_many_arguments, clippy::enum_variant_names)]

use bindings::hip::*;
use std::any::Any;
use std::ffi::{CStr, c_char, c_int, c_uchar, c_uint, c_ulonglong, c_ushort, c_void};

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

        /// A call's arguments.
        #[derive(Clone, Copy)]
        pub enum Arguments { $($name($($kind),*)),* }

        /// Each function's type.
        pub mod signature {
            use super::*;
            $(pub type $name = unsafe extern "C-unwind" fn($($kind),*) -> $result;)*
        }

        impl Arguments {
            pub fn with_values(&self, visit: &mut dyn FnMut(&[&dyn Any])) {
                match self { $(Self::$name($($argument),*) => visit(&[$($argument),*])),* }
            }
        }
    };
}

/// Passes to the macro `$define` those functions that no header declares, and then `$hip`.
macro_rules! with_undeclared {
    ($define:ident $($hip:tt)*) => { $define! {
        roctxMarkA(text: *const c_char) -> (), ();
        roctxRangePushA(name: *const c_char) -> c_int, ();
        roctxRangePop() -> c_int, ();
        roctxRangeStartA(name: *const c_char) -> u64, ();
        roctxRangeStop(handle: u64) -> (), ();
        roctxProfilerPause(thread: u64) -> c_int, ();
        roctxProfilerResume(thread: u64) -> c_int, ();
        __hipRegisterFatBinary(wrapper: *const c_void) -> *mut *mut c_void, ();
        __hipRegisterFunction(binary: *mut *mut c_void, stub: *const c_void, symbol: *const c_char,
            name: *const c_char, threads: c_uint, thread: usize, block: usize, block_size: usize,
            grid_size: usize, wave_size: usize) -> (), ();
        __hipRegisterVar(binary: *mut *mut c_void, shadow: *const c_void, name: *const c_char,
            device_name: *const c_char, is_extern: c_int, size: usize, is_constant: c_int,
            is_global: c_int) -> (), ();
        __hipRegisterManagedVar(binary: *mut *mut c_void, place: usize, value: usize,
            name: *const c_char, size: usize, alignment: c_uint) -> (), ();
        __hipUnregisterFatBinary(binary: *mut *mut c_void) -> (), ();
        $($hip)*
    } };
}
pub(crate) use with_undeclared;

macro_rules! define_all {
    ($($hip:tt)*) => { with_undeclared! { define $($hip)* } };
}

bindings::hip_functions!(define_all);

impl Function {
    pub fn symbol(self) -> &'static CStr {
        NAMES[self as usize]
    }

    /// Allocates nothing: `dlsym` is called while allocators are being set up.
    pub fn with_symbol(symbol: &[u8]) -> Option<Self> {
        let prefixes: [&[u8]; 4] = [b"hip", b"roctx", b"__hip", b"_Z24hip"];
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

    /// Whether it is one by which compiled code tells HIP of its kernels and variables.
    pub fn is_registration(self) -> bool {
        !self.is_roctx() && self as usize <= Self::__hipUnregisterFatBinary as usize
    }

    #[inline]
    pub fn is_about_graphs(self) -> bool {
        // The table is sorted by name.
        let is_among =
            |first: Self, last: Self| (first as usize..=last as usize).contains(&(self as usize));
        is_among(Self::hipGraphAddBatchMemOpNode, Self::hipGraphUpload)
            || is_among(Self::hipDrvGraphAddMemFreeNode, Self::hipDrvGraphMemcpyNodeSetParams)
    }

    /// Whether a null stream means the calling thread's own.
    pub fn uses_thread_stream(self) -> bool {
        self.symbol().to_bytes().ends_with(b"_spt")
    }
}
