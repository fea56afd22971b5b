//! The functions of HIP, ROCTx and RCCL, and their arguments, made from the generated table.
#![allow(nonstandard_style, clippy::too_many_arguments, clippy::enum_variant_names)]

use bindings::hip::*;
use collector::calls::Parameters;
use std::any::Any;
use std::ffi::{CStr, c_char, c_int, c_uchar, c_uint, c_ulonglong, c_ushort, c_void};
use trace_log::calls::Api;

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

        static PARAMETERS: [&str; FUNCTIONS.len()] =
            [$(concat!($(stringify!($argument), ":", stringify!($kind), ";"),*)),*];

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

/// RCCL's `ncclUniqueId`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct UniqueId([u8; 128]);

/// Passes to the macro `$define` those functions that HIP's headers do not declare, and then `$hip`.
/// RCCL's arguments and results are only passed on, each as the word that holds it. Its operations
/// come first.
macro_rules! with_undeclared {
    ($define:ident $($hip:tt)*) => { $define! {
        roctxMarkA(text: *const c_char) -> (), ();
        roctxRangePushA(name: *const c_char) -> c_int, ();
        roctxRangePop() -> c_int, ();
        roctxRangeStartA(name: *const c_char) -> u64, ();
        roctxRangeStop(handle: u64) -> (), ();
        roctxProfilerPause(thread: u64) -> c_int, ();
        roctxProfilerResume(thread: u64) -> c_int, ();
        __hipPushCallConfiguration(gridDim: dim3, blockDim: dim3, sharedMem: usize,
            stream: hipStream_t) -> hipError_t, ();
        __hipPopCallConfiguration(gridDim: *mut dim3, blockDim: *mut dim3, sharedMem: *mut usize,
            stream: *mut hipStream_t) -> hipError_t, ();
        __hipRegisterFatBinary(data: *const c_void) -> *mut *mut c_void, ();
        __hipRegisterFunction(modules: *mut *mut c_void, hostFunction: *const c_void,
            deviceFunction: *const c_char, deviceName: *const c_char, threadLimit: c_uint,
            tid: *mut c_void, bid: *mut c_void, blockDim: *mut dim3, gridDim: *mut dim3,
            wSize: *mut c_int) -> (), ();
        __hipRegisterVar(modules: *mut *mut c_void, var: *const c_void, hostVar: *const c_char,
            deviceVar: *const c_char, ext: c_int, size: usize, constant: c_int,
            global: c_int) -> (), ();
        __hipRegisterManagedVar(hipModule: *mut *mut c_void, pointer: *mut *mut c_void,
            init_value: *mut c_void, name: *const c_char, size: usize, align: c_uint) -> (), ();
        __hipRegisterSurface(modules: *mut *mut c_void, var: *mut c_void, hostVar: *const c_char,
            deviceVar: *const c_char, type_: c_int, ext: c_int) -> (), ();
        __hipRegisterTexture(modules: *mut *mut c_void, var: *mut c_void, hostVar: *const c_char,
            deviceVar: *const c_char, type_: c_int, norm: c_int, ext: c_int) -> (), ();
        __hipUnregisterFatBinary(modules: *mut *mut c_void) -> (), ();
        ncclAllGather(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> u64, ();
        ncclAllReduce(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize, g: usize) -> u64, ();
        ncclAllReduceWithBias(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize, g: usize, h: usize) -> u64, ();
        ncclAllToAll(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> u64, ();
        ncclAllToAllv(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize, g: usize, h: usize, i: usize) -> u64, ();
        ncclBcast(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> u64, ();
        ncclBroadcast(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize, g: usize) -> u64, ();
        ncclGather(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize, g: usize) -> u64, ();
        ncclRecv(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> u64, ();
        ncclReduce(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize, g: usize, h: usize) -> u64, ();
        ncclReduceScatter(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize, g: usize) -> u64, ();
        ncclScatter(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize, g: usize) -> u64, ();
        ncclSend(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> u64, ();
        ncclCommAbort(a: usize) -> u64, ();
        ncclCommCount(a: usize, b: usize) -> u64, ();
        ncclCommCuDevice(a: usize, b: usize) -> u64, ();
        ncclCommDeregister(a: usize, b: usize) -> u64, ();
        ncclCommDestroy(a: usize) -> u64, ();
        ncclCommFinalize(a: usize) -> u64, ();
        ncclCommGetAsyncError(a: usize, b: usize) -> u64, ();
        ncclCommInitAll(a: usize, b: usize, c: usize) -> u64, ();
        ncclCommInitRank(a: usize, b: usize, id: UniqueId, d: usize) -> u64, ();
        ncclCommInitRankConfig(a: usize, b: usize, id: UniqueId, d: usize, e: usize) -> u64, ();
        ncclCommInitRankScalable(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> u64, ();
        ncclCommRegister(a: usize, b: usize, c: usize, d: usize) -> u64, ();
        ncclCommShrink(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> u64, ();
        ncclCommSplit(a: usize, b: usize, c: usize, d: usize, e: usize) -> u64, ();
        ncclCommUserRank(a: usize, b: usize) -> u64, ();
        ncclCommWindowDeregister(a: usize, b: usize) -> u64, ();
        ncclCommWindowRegister(a: usize, b: usize, c: usize, d: usize, e: usize) -> u64, ();
        ncclGetErrorString(a: usize) -> u64, ();
        ncclGetLastError(a: usize) -> u64, ();
        ncclGetUniqueId(a: usize) -> u64, ();
        ncclGetVersion(a: usize) -> u64, ();
        ncclGroupEnd() -> u64, ();
        ncclGroupSimulateEnd(a: usize) -> u64, ();
        ncclGroupStart() -> u64, ();
        ncclMemAlloc(a: usize, b: usize) -> u64, ();
        ncclMemFree(a: usize) -> u64, ();
        ncclRedOpCreatePreMulSum(a: usize, b: usize, c: usize, d: usize, e: usize) -> u64, ();
        ncclRedOpDestroy(a: usize, b: usize) -> u64, ();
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
        let prefixes: [&[u8]; 5] = [b"hip", b"roctx", b"nccl", b"__hip", b"_Z24hip"];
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

    pub fn parameters(self) -> Parameters {
        Parameters { declared: PARAMETERS[self as usize], enumerators: ENUMERATORS }
    }

    #[inline]
    fn is_among(self, first: Self, last: Self) -> bool {
        (first as usize..=last as usize).contains(&(self as usize))
    }

    /// `None` for HIP's runtime and ROCTx.
    #[inline]
    pub fn api(self) -> Option<Api> {
        if self.is_among(Self::__hipPushCallConfiguration, Self::__hipUnregisterFatBinary) {
            return Some(Api::HipCompiler);
        }
        self.is_among(Self::ncclAllGather, Self::ncclRedOpDestroy).then_some(Api::Rccl)
    }

    /// Whether it is one by which compiled code tells HIP of its kernels and variables.
    pub fn is_registration(self) -> bool {
        self.is_among(Self::__hipRegisterFatBinary, Self::__hipUnregisterFatBinary)
    }

    /// Whether it is one of the questions that frameworks ask around every operation. They neither
    /// reach the GPU nor change a graph.
    #[inline]
    pub fn only_asks(self) -> bool {
        use Function::*;
        matches!(
            self,
            hipGetDevice
                | hipGetDeviceCount
                | hipGetLastError
                | hipPeekAtLastError
                | hipStreamIsCapturing
        )
    }

    /// Whether RCCL moves data for it.
    pub fn is_collective(self) -> bool {
        self.is_among(Self::ncclAllGather, Self::ncclSend)
    }

    #[inline]
    pub fn is_about_graphs(self) -> bool {
        // The table is sorted by name.
        self.is_among(Self::hipGraphAddBatchMemOpNode, Self::hipGraphUpload)
            || self.is_among(Self::hipDrvGraphAddMemFreeNode, Self::hipDrvGraphMemcpyNodeSetParams)
    }

    /// Whether a null stream means the calling thread's own.
    pub fn uses_thread_stream(self) -> bool {
        self.symbol().to_bytes().ends_with(b"_spt")
    }
}
