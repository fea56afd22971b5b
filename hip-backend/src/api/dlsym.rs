//! Gives callers that look a function up by name a stub in its place.

use super::rebind;
use super::route::stub_for;
use crate::LOG;
use crate::base::Function;
use crate::base::loader::{self, Handle, Object};
use crate::base::scope::bound_for;
use std::arch::naked_asm;
use std::ffi::c_char;

/// Returned in rax and rdx.
#[repr(C)]
struct Decision {
    /// The real `dlsym`, or 0 if `answer` is the result.
    pass_to: usize,
    answer: usize,
}

/// Other names reach the real `dlsym` by a jump, since it goes by its return address.
#[unsafe(naked)]
#[unsafe(no_mangle)]
extern "C" fn dlsym() {
    naked_asm!(
        ".cfi_startproc",
        "mov rdx, [rsp]",
        "sub rsp, 24",
        ".cfi_adjust_cfa_offset 24",
        "mov [rsp], rdi",
        "mov [rsp + 8], rsi",
        "call {decide}",
        "mov rdi, [rsp]",
        "mov rsi, [rsp + 8]",
        "add rsp, 24",
        ".cfi_adjust_cfa_offset -24",
        "test rax, rax",
        "jz 2f",
        "jmp rax",
        "2:",
        "mov rax, rdx",
        "ret",
        ".cfi_endproc",
        decide = sym decide,
    )
}

unsafe extern "C" fn decide(handle: Handle, symbol: *const c_char, caller: usize) -> Decision {
    let is_special = handle == libc::RTLD_DEFAULT || handle == libc::RTLD_NEXT;
    if !is_special {
        LOG.guard(rebind::libraries_loaded_since_last_time);
    }
    // SAFETY: the arguments are those of `dlsym`.
    let answer =
        Function::with_symbol(unsafe { collector::c_bytes(symbol) }).and_then(|function| {
            // SAFETY: as above.
            let found =
                (!is_special).then(|| unsafe { loader::look_up(handle, function.symbol()) });
            match found {
                Some(0) => Some(0),
                Some(real) if !loader::is_ours(real) => LOG.guard(|| stub_for(function, real)),
                _ if bound_for(Object::around(caller).as_ref(), function).is_some() => None,
                // Our own export must not make a missing function seem present. This fails, and
                // sets the error.
                // SAFETY: RTLD_NEXT is a valid handle.
                _ => Some(unsafe { loader::look_up(libc::RTLD_NEXT, function.symbol()) }),
            }
        });
    match answer {
        Some(answer) => Decision { pass_to: 0, answer },
        None => Decision { pass_to: loader::real_dlsym(), answer: 0 },
    }
}
