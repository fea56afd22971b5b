//! The call that a thread is in. What the runtime submits meanwhile belongs to it.

use super::observe;
use super::scope::Scope;
use super::table::{Arguments, FUNCTIONS, Function};
use crate::graphs::Launch;
use crate::settings::{SETTINGS, is_collecting};
use crate::{LOG, record as recorder};
use bindings::hip::hipStream_t;
use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use trace_log::{QuickClock, now, record};

const LEGACY_STREAM: usize = 1;
const THREAD_STREAM: usize = 2;

/// Who submitted a piece of work.
#[derive(Clone, Default)]
pub struct Context {
    /// 0 outside any call.
    pub call: u64,
    pub thread: u32,
    pub stream: u64,
    /// Whether collection was paused when the call began.
    pub hidden: bool,
    pub launch: Option<Arc<Launch>>,
}

/// Nothing here has a destructor, since programs call HIP while threads end.
struct Thread {
    id: Cell<u32>,
    clock: QuickClock,
    /// Whether the call in progress has reserved a slot in a queue that we follow.
    has_submitted: Cell<bool>,
    /// From routing until the wrapper returns: the scope, and the real function.
    target: Cell<Option<(&'static Scope, usize)>>,
    context: RefCell<ManuallyDrop<Option<Context>>>,
}

thread_local! {
    static THREAD: Thread = const {
        Thread {
            id: Cell::new(0),
            clock: QuickClock::new(),
            has_submitted: Cell::new(false),
            target: Cell::new(None),
            context: RefCell::new(ManuallyDrop::new(None)),
        }
    };
}

impl Thread {
    /// Finding a library's thread-local takes a call, so it is done once.
    #[inline(always)]
    fn current() -> &'static Self {
        // SAFETY: it has no destructor, and a reference to it cannot be sent to another thread.
        unsafe { &*THREAD.with(std::ptr::from_ref) }
    }

    #[inline]
    fn id(&self) -> u32 {
        if self.id.get() == 0 {
            self.id.set(trace_log::thread_id());
        }
        self.id.get()
    }
}

/// Tells the wrapper what to call. False inside another call: HIP calls some of its own exports.
#[inline]
pub fn prepare(scope: &'static Scope, real: usize) -> bool {
    let target = &Thread::current().target;
    let is_outermost = target.get().is_none();
    if is_outermost {
        target.set(Some((scope, real)));
    }
    is_outermost
}

#[inline]
pub fn current_context() -> Context {
    let thread = Thread::current();
    let outside =
        || Context { thread: thread.id(), hidden: !is_collecting(), ..Context::default() };
    Option::clone(&thread.context.borrow()).unwrap_or_else(outside)
}

/// The context of packets that this thread is about to write.
#[inline]
pub fn submitting_context() -> Context {
    Thread::current().has_submitted.set(true);
    current_context()
}

pub struct Call {
    pub function: Function,
    pub scope: &'static Scope,
    /// The stream that the call works on, with `hipStreamPerThread` spelled out.
    pub stream: Option<hipStream_t>,
    pub context: Context,
    /// Both are 0 unless calls are traced, or this one is about graphs.
    pub start: u64,
    pub end: u64,
    draft: Option<Box<recorder::Draft>>,
    thread: &'static Thread,
}

impl Call {
    /// The call, and the real function's address. Follows a successful `prepare`.
    #[inline(never)]
    pub fn enter(
        function: Function,
        stream: Option<hipStream_t>,
        arguments: &Arguments,
    ) -> (Self, usize) {
        static CALLS: AtomicU64 = AtomicU64::new(1);
        let thread = Thread::current();
        let Some((scope, real)) = thread.target.get() else {
            unreachable!("only `route` jumps to a wrapper, and it prepares the call first")
        };
        let (context, draft) = Default::default();
        let mut call = Self { function, scope, stream, context, start: 0, end: 0, draft, thread };
        if function.is_registration() {
            return (call, real);
        }
        LOG.guard(|| {
            call.stream = stream.or_else(|| observe::configured_stream(arguments)).map(|stream| {
                let is_thread_stream =
                    stream as usize <= LEGACY_STREAM && function.uses_thread_stream();
                if is_thread_stream { THREAD_STREAM as hipStream_t } else { stream }
            });
            let context = &mut call.context;
            (context.thread, context.hidden) = (thread.id(), !is_collecting());
            context.call = CALLS.fetch_add(1, Ordering::Relaxed);
            context.stream = match call.stream.map_or(0, |stream| stream as usize) {
                LEGACY_STREAM => 0,
                THREAD_STREAM => 1 << 63 | u64::from(context.thread),
                handle => handle as u64,
            };
            if recorder::is_on() {
                // SAFETY: these are the call's arguments.
                call.draft = unsafe { recorder::before(&call, arguments) };
            }
            call.start = call.time();
            thread.has_submitted.set(false);
            observe::before(&mut call, arguments);
            **thread.context.borrow_mut() = Some(call.context.clone());
        });
        (call, real)
    }

    #[inline(never)]
    pub fn leave(&mut self, arguments: &Arguments, result: u64) {
        LOG.guard(|| {
            if self.function.is_registration() {
                // SAFETY: these are the call's arguments.
                return unsafe { recorder::note_registration(arguments, result) };
            }
            let is_logged = SETTINGS.calls && !self.context.hidden && !self.function.is_roctx();
            let function = if is_logged { name_text(self.function) } else { 0 };
            self.end = self.time();
            if is_logged {
                let (time, start, id) = (self.end, self.start, self.context.call);
                LOG.write(&record::Call { time, start, id, function, status: result as i32 }, &[]);
            }
            observe::after(self, arguments, result);
            if let Some(draft) = self.draft.take() {
                // SAFETY: these are the call's arguments.
                unsafe { recorder::after(self, arguments, *draft, result) };
            }
        });
    }

    #[inline]
    fn time(&self) -> u64 {
        if self.function.is_about_graphs() {
            now()
        } else if SETTINGS.calls {
            self.thread.clock.now()
        } else {
            0
        }
    }

    pub fn has_submitted(&self) -> bool {
        self.thread.has_submitted.get()
    }

    /// The stream, if a capture could be going on in it.
    pub fn capturable_stream(&self) -> Option<hipStream_t> {
        self.stream.filter(|&stream| stream as usize > LEGACY_STREAM)
    }

    pub fn is_on_thread_stream(&self) -> bool {
        self.stream.is_some_and(|stream| stream as usize == THREAD_STREAM)
    }
}

/// Also runs when the runtime throws through the wrapper.
impl Drop for Call {
    fn drop(&mut self) {
        self.thread.target.set(None);
        if let Ok(mut context) = self.thread.context.try_borrow_mut() {
            context.take();
        }
    }
}

fn name_text(function: Function) -> u32 {
    static TEXTS: [AtomicU32; FUNCTIONS.len()] = [const { AtomicU32::new(0) }; FUNCTIONS.len()];
    let text = &TEXTS[function as usize];
    if text.load(Ordering::Relaxed) == 0 {
        text.store(LOG.text(function.name()), Ordering::Relaxed);
    }
    text.load(Ordering::Relaxed)
}

/// Runs the collector's own use of HIP, on a thread that is in no call.
pub fn untraced<R>(scope: &'static Scope, work: impl FnOnce() -> R) -> R {
    prepare(scope, 0);
    let result = work();
    THREAD.with(|thread| thread.target.set(None));
    result
}
