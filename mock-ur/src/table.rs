//! The entry points, from the generated tables. Each packs its arguments into a [`Call`].
#![allow(nonstandard_style, clippy::too_many_arguments, clippy::enum_variant_names)]

use bindings::ur::*;
use std::ffi::{c_char, c_void};

macro_rules! define {
    ($($getter:ident { $($name:ident($($argument:ident: $kind:ty),*);)* })*) => {
        /// A call of any entry point, with the header's names for its arguments.
        #[derive(Clone, Copy)]
        pub enum Call { $($($name { $($argument: $kind),* },)*)* }

        impl Call {
            pub const NAMES: &[&str] = &[$($(stringify!($name),)*)*];

            pub fn name(&self) -> &'static str {
                match self { $($(Self::$name { .. } => stringify!($name),)*)* }
            }
        }

        $(
            $(unsafe extern "C" fn $name($($argument: $kind),*) -> ur_result_t {
                // SAFETY: these are the arguments of this call.
                unsafe { crate::perform(&Call::$name { $($argument),* }) }
            })*

            #[unsafe(no_mangle)]
            unsafe extern "C" fn $getter(version: ur_api_version_t, table: *mut *const ()) -> ur_result_t {
                if version != UR_API_VERSION_CURRENT {
                    return UR_RESULT_ERROR_UNSUPPORTED_VERSION;
                }
                let entries = [$($name as *const ()),*];
                // SAFETY: in this version, the table has these entries in this order.
                unsafe { table.copy_from_nonoverlapping(entries.as_ptr(), entries.len()) };
                UR_RESULT_SUCCESS
            }
        )*
    };
}

bindings::ur_functions!(define);
