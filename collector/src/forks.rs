//! Keeps `fork` from copying the loader's lock while we hold it. The C library does not release
//! that lock in the child, which would then hang in its next `dlopen`.

use std::cell::Cell;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::{Duration, Instant};

/// Either side may hold a lock of the program's that the other needs, so neither waits for ever.
const PATIENCE: Duration = Duration::from_secs(1);

static HOLDERS: AtomicU32 = AtomicU32::new(0);
static FORKS: AtomicU32 = AtomicU32::new(0);

thread_local! {
    static IS_FORKING: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work`, which takes the loader's lock and must not panic, while no other thread forks.
pub fn held_off<R>(work: impl FnOnce() -> R) -> R {
    HOLDERS.fetch_add(1, SeqCst);
    while FORKS.load(SeqCst) > 0 && !IS_FORKING.get() {
        HOLDERS.fetch_sub(1, SeqCst);
        let has_ended = wait_for_none(&FORKS);
        HOLDERS.fetch_add(1, SeqCst);
        if !has_ended {
            break;
        }
    }
    let result = work();
    HOLDERS.fetch_sub(1, SeqCst);
    result
}

fn wait_for_none(count: &AtomicU32) -> bool {
    let start = Instant::now();
    while count.load(SeqCst) > 0 {
        if start.elapsed() > PATIENCE {
            return false;
        }
        std::thread::yield_now();
    }
    true
}

#[used]
#[unsafe(link_section = ".init_array")]
static REGISTER: extern "C" fn() = register;

extern "C" fn register() {
    extern "C" fn before() {
        IS_FORKING.set(true);
        FORKS.fetch_add(1, SeqCst);
        wait_for_none(&HOLDERS);
    }
    extern "C" fn in_parent() {
        IS_FORKING.set(false);
        FORKS.fetch_sub(1, SeqCst);
    }
    extern "C" fn in_child() {
        IS_FORKING.set(false);
        FORKS.store(0, SeqCst);
        HOLDERS.store(0, SeqCst);
    }
    // SAFETY: the library is never unloaded, so the handlers stay valid.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
}
