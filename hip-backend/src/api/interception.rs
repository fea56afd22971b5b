//! What happens before and after the real function.

use super::{observe, rccl};
use crate::base::functions::FUNCTIONS;
use crate::base::{Arguments, Call, Function, captures, context};
use crate::{LOG, record};
use bindings::hip::hipStream_t;
use collector::calls::{self, FunctionId};
use std::sync::LazyLock;
use trace_log::calls::Api;
use trace_log::record::{CallName, Role};
use trace_log::{Extra, now};

pub struct Interception {
    call: Call,
    draft: Option<Box<record::Draft>>,
    in_rccl: Option<rccl::Inside>,
    has_role: bool,
}

impl Interception {
    /// Also gives the real function's address. Follows a successful `prepare`.
    #[inline(always)]
    pub fn new(function: Function) -> (Self, usize) {
        let (call, real) = Call::prepared(function);
        (Self { call, draft: None, in_rccl: None, has_role: false }, real)
    }

    /// Returns the arguments for the real function, which are the same variant.
    ///
    /// # Safety
    /// `arguments` are those of the call that the program is making.
    #[inline(never)]
    pub unsafe fn enter<'a>(
        &'a mut self,
        stream: Option<hipStream_t>,
        arguments: &'a Arguments,
    ) -> &'a Arguments {
        let Self { call, draft, in_rccl, has_role } = self;
        let function = call.function;
        // SAFETY: the caller's promise.
        LOG.guard(|| unsafe {
            call.identify(stream.or_else(|| observe::configured_stream(arguments)));
            if let Some(api) = function.api() {
                *in_rccl = (api == Api::Rccl).then(|| rccl::enter(call));
                call.start = call.time();
                return;
            }
            if record::is_on() {
                *draft = record::before(call, arguments);
            }
            *has_role =
                ROLES[function as usize].is_some_and(|role| announce(call, arguments, role));
            call.start = call.time();
            if !function.only_asks() {
                observe::before(call, arguments);
                call.make_current();
            }
        });
        draft
            .as_ref()
            .and_then(|draft| draft.substitute.as_ref())
            .map_or(arguments, |own| &own.arguments)
    }

    /// # Safety
    /// `arguments` are those of the call, which has just returned `result`.
    #[inline(never)]
    pub unsafe fn leave(&mut self, arguments: &Arguments, result: u64, stub_for: observe::StubFor) {
        let call = &mut self.call;
        // SAFETY: the caller's promise.
        LOG.guard(|| unsafe {
            let function = if call.is_logged { function_id(call.function, arguments) } else { 0 };
            call.end = call.time();
            if self.has_role {
                LOG.end_call();
            }
            if call.is_logged {
                log(call, function, arguments, result);
            }
            if call.function.api().is_none() {
                if !call.function.only_asks() {
                    observe::after(call, arguments, result, stub_for);
                }
                if let Some(draft) = self.draft.take() {
                    record::after(call, arguments, *draft, result);
                }
            } else if call.function.is_registration() && record::is_on() {
                record::note_registration(arguments, result);
            }
        });
    }
}

#[inline]
fn has_arguments(function: Function) -> bool {
    collector::wants(Extra::Arguments) && function.api() != Some(Api::Rccl)
}

/// # Safety
/// `arguments` are those of `call`, which has just returned `result`.
#[inline]
unsafe fn log(call: &Call, function: u32, arguments: &Arguments, result: u64) {
    let status = if call.function.is_registration() { 0 } else { result as i32 };
    if has_arguments(call.function) {
        // SAFETY: no structure that HIP takes by value has padding, and a call that succeeded was
        // given its texts.
        arguments.with_values(&mut |values| unsafe {
            calls::write_arguments(&LOG, function, values, status == 0)
        });
    }
    let (time, start, id) = (call.end, call.start, call.context.call);
    LOG.write(&trace_log::record::Call { time, start, id, function, status }, &[]);
}

static ROLES: LazyLock<Vec<Option<Role>>> = LazyLock::new(|| {
    let role = |function: &Function| trace_log::role_of(str::from_utf8(function.name()).ok()?);
    FUNCTIONS.iter().map(role).collect()
});

/// Returns whether it did. A call that is captured asks nothing of the GPU yet.
fn announce(call: &Call, arguments: &Arguments, role: Role) -> bool {
    let is_wanted = !call.context.hidden && captures::of(call).is_none();
    if is_wanted {
        collector::python::attach_to_pytorch(&LOG);
        LOG.begin_call(call.context.call, function_id(call.function, arguments), role);
        if let name @ 1.. = call.kernel_name() {
            LOG.write(&CallName { time: now(), call: call.context.call, name }, &[]);
        }
    }
    is_wanted
}

#[inline]
fn function_id(function: Function, arguments: &Arguments) -> u32 {
    static IDS: [FunctionId; FUNCTIONS.len()] = [const { FunctionId::new() }; _];
    IDS[function as usize].get(&LOG, || {
        let mut id = 0;
        arguments.with_values(&mut |values| {
            let described = has_arguments(function).then_some((function.parameters(), values));
            id = calls::declare(&LOG, function.name(), function.api(), described);
        });
        id
    })
}

/// A forked child has a log of its own, in which no id of its parent's means anything.
#[used]
#[unsafe(link_section = ".init_array")]
static FORGET_IDS_IN_FORKED_CHILDREN: extern "C" fn() = {
    extern "C" fn forget() {
        context::forget_thread_id();
        collector::markers::forget_ids();
        context::name_kernels(0);
    }
    extern "C" fn register() {
        // SAFETY: the library is never unloaded, so the handler stays valid.
        unsafe { libc::pthread_atfork(None, None, Some(forget)) };
    }
    register
};
