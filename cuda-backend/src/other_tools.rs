//! Steps aside when the program starts a tool of its own, such as torch.profiler.
//!
//! CUPTI would only refuse the second tool. So the functions with which a tool begins are pointed
//! here: in the files that have bound them, and in CUPTI's table of symbols, for later lookups.

use crate::libraries::cupti;
use crate::{LOG, attachment, modes};
use collector::{imports, loaded};
use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const PAGE: usize = 4096;
const RTLD_DL_SYMENT: c_int = 1;

/// All take at most four integers or pointers.
type Function = unsafe extern "C" fn(usize, usize, usize, usize) -> u32;

const WATCHED: [(&str, Function); 7] = [
    ("cuptiFinalize", finalize),
    ("cuptiSubscribe", step_aside_for::<1>),
    ("cuptiSubscribe_v2", step_aside_for::<2>),
    ("cuptiActivityRegisterCallbacks", step_aside_for::<3>),
    ("cuptiActivityRegisterTimestampCallback", step_aside_for::<4>),
    ("cuptiActivityEnable", step_aside_for::<5>),
    ("cuptiActivityDisable", step_aside_for::<6>),
];
static ORIGINALS: [AtomicUsize; WATCHED.len()] = [const { AtomicUsize::new(0) }; WATCHED.len()];

fn step_aside() {
    // Not in the guard, which does nothing once the log is off.
    if std::panic::catch_unwind(attachment::detach).unwrap_or(false) {
        LOG.guard(|| {
            LOG.warn("The program started a profiler of its own. CUPTI serves one tool at a time, so dagprof traced no CUDA work from then on.")
        });
    }
}

unsafe extern "C" fn step_aside_for<const INDEX: usize>(
    a: usize,
    b: usize,
    c: usize,
    d: usize,
) -> u32 {
    step_aside();
    // SAFETY: the original was stored before this function could be reached, and gets its arguments.
    unsafe { std::mem::transmute::<usize, Function>(ORIGINALS[INDEX].load(Relaxed))(a, b, c, d) }
}

unsafe extern "C" fn finalize(a: usize, b: usize, c: usize, d: usize) -> u32 {
    step_aside();
    // An exec whose nodes we timed goes on writing to memory that this would free.
    // SAFETY: the arguments are the caller's.
    if modes::has_timed_nodes() { 0 } else { unsafe { step_aside_for::<0>(a, b, c, d) } }
}

/// # Safety
/// `function` is exported by a file that stays loaded, and `stub` can stand in for it.
unsafe fn export_instead(function: usize, stub: usize) -> Option<()> {
    let mut symbol = std::ptr::null_mut::<libc::Elf64_Sym>();
    // SAFETY: both results have a place.
    unsafe {
        let mut file = std::mem::zeroed();
        libc::dladdr1(
            function as *const c_void,
            &mut file,
            (&raw mut symbol).cast(),
            RTLD_DL_SYMENT,
        );
    }
    let (bias, page) = (loaded::around(symbol as usize)?.bias, symbol as usize & !(PAGE - 1));
    let protection = loaded::protection(symbol as usize)?;
    // SAFETY: the entry is in a loaded segment, whose pages get their protection back. Its value
    // is an aligned word, to which the loader adds the bias.
    unsafe {
        let value = &raw mut (*symbol).st_value;
        let (page, length) = (page as *mut c_void, value as usize + size_of::<u64>() - page);
        (libc::mprotect(page, length, protection | libc::PROT_WRITE) == 0).then(|| {
            AtomicUsize::from_ptr(value.cast()).store(stub.wrapping_sub(bias), Relaxed);
            libc::mprotect(page, length, protection);
        })
    }
}

pub fn watch() {
    for ((name, stub), original) in WATCHED.into_iter().zip(&ORIGINALS) {
        // SAFETY: only the address is used here.
        let Ok(function) = (unsafe { cupti().library.get::<usize>(name) }) else { continue };
        original.store(*function, Relaxed);
        // SAFETY: CUPTI stays loaded, and the stub passes every call on.
        if unsafe { export_instead(*function, stub as usize) }.is_none() {
            LOG.remark("dagprof cannot notice a profiler that the program starts later.");
        }
    }
    let mut files = Vec::new();
    loaded::visit_until(|file| {
        files.extend(loaded::extent(file));
        false
    });
    files.retain(|file| !file.contains(&ORIGINALS[1].load(Relaxed)));
    for import in files.iter().flat_map(|file| imports(file, |name| name.starts_with(b"cupti"))) {
        // SAFETY: a file that has bound CUPTI's functions is relocated, and a tool stays loaded.
        unsafe {
            if let Some(index) =
                ORIGINALS.iter().position(|own| own.load(Relaxed) == import.target())
                && import.target() != 0
            {
                import.point_at(WATCHED[index].1 as usize);
            }
        }
    }
}
