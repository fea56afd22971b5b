//! The HIP runtime that this machine has.

use anyhow::{Context, Result, anyhow, ensure};
use bindings::hip::{hipError_t, hipSuccess};
use libloading::Library;
use std::ffi::{CStr, c_char};
use std::path::PathBuf;

const NAMES: [&str; 3] = ["libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6"];

#[derive(Clone, Copy)]
pub struct Hip(&'static Library);

/// Calls a function with the types that its arguments have, and gives its status as a `Result`.
#[macro_export]
macro_rules! call {
    (@inferred $argument:expr) => { _ };
    ($hip:expr, $name:ident($($argument:expr),*)) => {
        $hip.function::<unsafe extern "C" fn($($crate::call!(@inferred $argument)),*) -> u32>(stringify!($name))
            .and_then(|function| $hip.check(function($($argument),*), stringify!($name)))
    };
}

impl Hip {
    /// From the loader's search path, or else from ROCm's folder.
    pub fn load() -> Result<Self> {
        let rocm = PathBuf::from(std::env::var_os("ROCM_PATH").unwrap_or("/opt/rocm".into()));
        let folders = [PathBuf::new(), rocm.join("lib")];
        let mut paths = folders.iter().flat_map(|folder| NAMES.map(|name| folder.join(name)));
        // SAFETY: HIP's constructors have no precondition.
        let library =
            paths.find_map(|path| unsafe { Library::new(path) }.ok()).with_context(|| {
                format!(
                    "no libamdhip64 could be loaded, from LD_LIBRARY_PATH or {}",
                    folders[1].display()
                )
            })?;
        Ok(Self(Box::leak(Box::new(library))))
    }

    /// # Safety
    /// `F` is the function's type, or an address.
    pub unsafe fn function<F: Copy>(self, name: &str) -> Result<F> {
        // SAFETY: the caller's promise. The library is never unloaded.
        let found = unsafe { self.0.get::<F>(name) };
        found.map(|function| *function).map_err(|_| anyhow!("this HIP has no {name}"))
    }

    pub fn error_name(self, status: hipError_t) -> String {
        type Name = unsafe extern "C" fn(hipError_t) -> *const c_char;
        // SAFETY: that is the function's type, and it gives a C string for any number.
        let name = unsafe {
            self.function::<Name>("hipGetErrorName")
                .map(|function| CStr::from_ptr(function(status)))
        };
        name.map_or(status.to_string(), |name| name.to_string_lossy().into())
    }

    pub fn check(self, status: hipError_t, function: &str) -> Result<()> {
        ensure!(status == hipSuccess, "{function} failed with {}", self.error_name(status));
        Ok(())
    }

    pub fn device_count(self) -> Result<i32> {
        let mut count = 0_i32;
        // SAFETY: the result has a place.
        unsafe { call!(self, hipGetDeviceCount(&raw mut count)) }
            .context("no AMD GPU can be used")?;
        Ok(count)
    }

    /// As in `gfx90a`.
    pub fn processor(self, device: i32) -> Result<String> {
        // SAFETY: zeros are valid properties, among which HIP stores a C string.
        unsafe {
            let mut properties = std::mem::zeroed::<bindings::hip::hipDeviceProp_tR0600>();
            call!(self, hipGetDevicePropertiesR0600(&raw mut properties, device))?;
            let name = CStr::from_ptr(properties.gcnArchName.as_ptr()).to_string_lossy();
            Ok(name.split(':').next().unwrap_or_default().into())
        }
    }

    pub fn device(self) -> Result<i32> {
        let mut device = 0_i32;
        // SAFETY: the result has a place.
        unsafe { call!(self, hipGetDevice(&raw mut device)) }.map(|()| device)
    }

    /// The last node of the capture that the stream is in, which is null before the first.
    pub fn last_captured(self, stream: u64) -> Result<Option<u64>> {
        let (mut status, mut nodes, mut count) = (0_u32, std::ptr::null::<u64>(), 0_usize);
        // SAFETY: HIP checks the stream, each result has a place, and the list has that length.
        unsafe {
            if stream > 1 {
                call!(
                    self,
                    hipStreamGetCaptureInfo_v2(
                        stream,
                        &raw mut status,
                        0_u64,
                        0_u64,
                        &raw mut nodes,
                        &raw mut count
                    )
                )?;
            }
            Ok((status != 0).then(|| count.checked_sub(1).map_or(0, |last| *nodes.add(last))))
        }
    }

    pub fn is_capturing(self, stream: u64) -> Result<bool> {
        self.last_captured(stream).map(|node| node.is_some())
    }

    /// Runs calls that another thread's capture would otherwise forbid.
    pub fn beside_captures<R>(self, work: impl FnOnce() -> Result<R>) -> Result<R> {
        let mut mode = bindings::hip::hipStreamCaptureModeRelaxed;
        // SAFETY: the mode has a place.
        let mut exchange =
            || unsafe { call!(self, hipThreadExchangeStreamCaptureMode(&raw mut mode)) };
        exchange()?;
        let result = work();
        exchange().and(result)
    }

    /// Waits for these devices, and leaves the thread on its own.
    pub fn wait_for(self, devices: impl IntoIterator<Item = i32>) -> Result<()> {
        let own = self.device()?;
        // SAFETY: HIP checks the numbers.
        unsafe {
            for device in devices {
                call!(self, hipSetDevice(device))?;
                call!(self, hipDeviceSynchronize())?;
            }
            call!(self, hipSetDevice(own))
        }
    }
}
