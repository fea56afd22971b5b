//! The real HIP runtime, if `MOCK_UR_BACKEND=hip` asks for it.
#![allow(nonstandard_style)]

use bindings::hip::*;
use std::ffi::{c_char, c_int, c_uchar, c_uint, c_ulonglong, c_ushort, c_void};
use std::mem::ManuallyDrop;
use std::sync::LazyLock;

pub static LIBRARY: LazyLock<Option<ManuallyDrop<libloading::Library>>> = LazyLock::new(|| {
    let fail = |message: String| -> ! {
        eprintln!("mock-ur: {message}");
        std::process::abort()
    };
    match std::env::var("MOCK_UR_BACKEND").as_deref() {
        Err(_) | Ok("" | "scripted") => None,
        // SAFETY: loading HIP runs nothing but its own set-up.
        Ok("hip") => match unsafe { libloading::Library::new("libamdhip64.so.6") } {
            Ok(library) => Some(ManuallyDrop::new(library)),
            Err(error) => fail(format!("cannot load HIP: {error:?}")),
        },
        Ok(other) => fail(format!("MOCK_UR_BACKEND is `scripted` or `hip`, not `{other}`")),
    }
});

macro_rules! define {
    ($($name:ident($($argument:ident: $kind:ty),*) -> $result:ty, $stream:tt;)*) => {
        /// Each function's type. Few are used.
        #[allow(dead_code)]
        pub mod signature {
            use super::*;
            $(pub type $name = unsafe extern "C" fn($($kind),*) -> $result;)*
        }
    };
}

bindings::hip_functions!(define);

/// Calls HIP. Without a device it succeeds, and leaves the outputs as they are.
macro_rules! hip {
    ($name:ident($($argument:expr),*)) => {{
        static FUNCTION: std::sync::LazyLock<Option<crate::hip::signature::$name>> = std::sync::LazyLock::new(|| {
            // SAFETY: the type is that of the header, and the library is never unloaded.
            let find = |library: &libloading::Library| unsafe { *library.get(stringify!($name)).expect("HIP 6 has it") };
            crate::hip::LIBRARY.as_deref().map(find)
        });
        match FUNCTION.map(|function| function($($argument),*)) {
            None | Some(bindings::hip::hipSuccess) => Ok(()),
            Some(_) => Err(bindings::ur::UR_RESULT_ERROR_UNKNOWN),
        }
    }};
}

pub(crate) use hip;

pub fn is_present() -> bool {
    LIBRARY.is_some()
}

/// One of HIP's handles, which are valid on every thread.
pub struct Shared<T>(pub *mut T);

// SAFETY: HIP locks its own objects.
unsafe impl<T> Send for Shared<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Shared<T> {}

impl<T> Shared<T> {
    /// The handle that `create` stores.
    pub fn from(create: impl FnOnce(&mut *mut T) -> crate::Outcome) -> crate::Outcome<Self> {
        let mut handle = std::ptr::null_mut();
        create(&mut handle).map(|()| Self(handle))
    }
}
