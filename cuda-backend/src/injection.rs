//! Where the driver enters the collector.

use crate::{LOG, attachment, other_tools};
use std::ffi::c_int;

/// The driver calls this from `cuInit`, before there is a context.
#[unsafe(no_mangle)]
extern "C" fn InitializeInjection() -> c_int {
    LOG.guard(|| match attachment::attach() {
        Ok(()) => other_tools::watch(),
        Err(cause) => LOG.warn(&format!("CUDA is not traced: {cause}.")),
    });
    1
}
