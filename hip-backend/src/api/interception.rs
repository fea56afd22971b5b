//! What happens before and after the real function.

use super::observe;
use crate::base::functions::FUNCTIONS;
use crate::base::settings::SETTINGS;
use crate::base::{Arguments, Call, Function, captures, context};
use crate::{LOG, record};
use bindings::hip::hipStream_t;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};
use trace_log::record::Role;

pub struct Interception {
    call: Call,
    draft: Option<Box<record::Draft>>,
    has_role: bool,
}

impl Interception {
    /// Also gives the real function's address. Follows a successful `prepare`.
    ///
    /// # Safety
    /// `arguments` are those of the call that the program is making.
    #[inline(never)]
    pub unsafe fn enter(
        function: Function,
        stream: Option<hipStream_t>,
        arguments: &Arguments,
    ) -> (Self, usize) {
        let ((mut call, real), mut draft, mut has_role) = (Call::prepared(function), None, false);
        if !function.is_registration() {
            // SAFETY: the caller's promise.
            LOG.guard(|| unsafe {
                call.identify(stream.or_else(|| observe::configured_stream(arguments)));
                if record::is_on() {
                    draft = record::before(&call, arguments);
                }
                has_role = ROLES[function as usize].is_some_and(|role| announce(&call, role));
                call.start = call.time();
                observe::before(&mut call, arguments);
                call.make_current();
            });
        }
        (Self { call, draft, has_role }, real)
    }

    /// # Safety
    /// `arguments` are those of the call, which has just returned `result`.
    #[inline(never)]
    pub unsafe fn leave(&mut self, arguments: &Arguments, result: u64, stub_for: observe::StubFor) {
        let call = &mut self.call;
        LOG.guard(|| {
            if call.function.is_registration() {
                // SAFETY: the caller's promise.
                return unsafe { record::note_registration(arguments, result) };
            }
            let is_logged = SETTINGS.calls && !call.context.hidden && !call.function.is_roctx();
            let function = if is_logged { name_text(call.function) } else { 0 };
            call.end = call.time();
            if self.has_role {
                LOG.end_call();
            }
            if is_logged {
                let (time, start, id, status) =
                    (call.end, call.start, call.context.call, result as i32);
                LOG.write(&trace_log::record::Call { time, start, id, function, status }, &[]);
            }
            // SAFETY: the caller's promise.
            unsafe {
                observe::after(call, arguments, result, stub_for);
                if let Some(draft) = self.draft.take() {
                    record::after(call, arguments, *draft, result);
                }
            }
        });
    }
}

static ROLES: LazyLock<Vec<Option<Role>>> = LazyLock::new(|| {
    let role = |function: &Function| trace_log::role_of(str::from_utf8(function.name()).ok()?);
    FUNCTIONS.iter().map(role).collect()
});

/// Returns whether it did. A call that is captured asks nothing of the GPU yet.
fn announce(call: &Call, role: Role) -> bool {
    let is_wanted = !call.context.hidden && captures::of(call).is_none();
    if is_wanted {
        LOG.begin_call(call.context.call, name_text(call.function), role);
    }
    is_wanted
}

static NAME_TEXTS: [AtomicU32; FUNCTIONS.len()] = [const { AtomicU32::new(0) }; _];

fn name_text(function: Function) -> u32 {
    let text = &NAME_TEXTS[function as usize];
    if text.load(Ordering::Relaxed) == 0 {
        text.store(LOG.text(function.name()), Ordering::Relaxed);
    }
    text.load(Ordering::Relaxed)
}

/// A forked child has a log of its own, in which no id of its parent's means anything.
#[used]
#[unsafe(link_section = ".init_array")]
static FORGET_IDS_IN_FORKED_CHILDREN: extern "C" fn() = {
    extern "C" fn forget() {
        context::forget_thread_id();
        collector::markers::forget_ids();
        NAME_TEXTS.iter().for_each(|text| text.store(0, Ordering::Relaxed));
    }
    extern "C" fn register() {
        // SAFETY: the library is never unloaded, so the handler stays valid.
        unsafe { libc::pthread_atfork(None, None, Some(forget)) };
    }
    register
};
