//! HIP's compiler for use at run time.

use super::libraries::SearchPath;
use anyhow::{Result, ensure};
use libloading::Library;
use std::ffi::{CStr, c_char};
use std::ptr::null;

type Program = usize;
type Texts = *const *const c_char;

/// A code object for the thread's GPU, or `None` if this machine has no such compiler.
pub fn compile(source: &CStr) -> Result<Option<Vec<u8>>> {
    let Some(found) = SearchPath::of_this_machine().find("libhiprtc") else { return Ok(None) };
    // SAFETY: each function has its type from `hiprtc.h`, and each result has a place. The library
    // is never unloaded.
    unsafe {
        let library = Box::leak(Box::new(Library::new(&found.path)?));
        let create: unsafe extern "C" fn(
            *mut Program,
            *const c_char,
            *const c_char,
            i32,
            Texts,
            Texts,
        ) -> u32 = *library.get("hiprtcCreateProgram")?;
        let build: unsafe extern "C" fn(Program, i32, Texts) -> u32 =
            *library.get("hiprtcCompileProgram")?;
        let get_size: unsafe extern "C" fn(Program, *mut usize) -> u32 =
            *library.get("hiprtcGetCodeSize")?;
        let get_code: unsafe extern "C" fn(Program, *mut u8) -> u32 =
            *library.get("hiprtcGetCode")?;

        let (mut program, mut size) = (0, 0);
        let is_built =
            create(&mut program, source.as_ptr(), c"check.hip".as_ptr(), 0, null(), null()) == 0
                && build(program, 0, null()) == 0
                && get_size(program, &mut size) == 0;
        let mut code = vec![0; size];
        ensure!(
            is_built && get_code(program, code.as_mut_ptr()) == 0,
            "{} cannot compile a kernel for this GPU",
            found.path.display()
        );
        Ok(Some(code))
    }
}
