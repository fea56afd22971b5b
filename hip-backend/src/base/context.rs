//! What a thread is doing. What the runtime submits meanwhile belongs to that.

use super::launch::Launch;
use super::scope::Scope;
use collector::periods::is_collecting;
use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use trace_log::QuickClock;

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
pub(super) struct Thread {
    id: Cell<u32>,
    pub clock: QuickClock,
    /// Whether the call in progress has reserved a slot in a queue that we follow.
    pub has_submitted: Cell<bool>,
    /// The text of what a library calls the kernels that the thread launches now, or 0.
    pub kernel_name: Cell<u32>,
    /// From routing until the wrapper returns: the scope, and the real function.
    pub target: Cell<Option<(&'static Scope, usize)>>,
    pub context: RefCell<ManuallyDrop<Option<Context>>>,
}

thread_local! {
    static THREAD: Thread = const {
        Thread {
            id: Cell::new(0),
            clock: QuickClock::new(),
            has_submitted: Cell::new(false),
            kernel_name: Cell::new(0),
            target: Cell::new(None),
            context: RefCell::new(ManuallyDrop::new(None)),
        }
    };
}

impl Thread {
    /// Finding a library's thread-local takes a call, so it is done once.
    #[inline(always)]
    pub fn current() -> &'static Self {
        // SAFETY: it has no destructor, and a reference to it cannot be sent to another thread.
        unsafe { &*THREAD.with(std::ptr::from_ref) }
    }

    #[inline]
    pub fn id(&self) -> u32 {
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

/// Runs the collector's own use of HIP, on a thread that is in no call.
pub fn untraced<R>(scope: &'static Scope, work: impl FnOnce() -> R) -> R {
    prepare(scope, 0);
    let result = work();
    THREAD.with(|thread| thread.target.set(None));
    result
}

/// For the one thread of a forked child, which has an id of its own.
pub fn forget_thread_id() {
    Thread::current().id.set(0);
}

#[inline]
pub fn new_call_id() -> u64 {
    static CALLS: AtomicU64 = AtomicU64::new(1);
    CALLS.fetch_add(1, Ordering::Relaxed)
}

/// The time, for a call's record.
#[inline]
pub fn call_time() -> u64 {
    Thread::current().clock.now()
}

/// Names the kernels that the thread launches from now on. Returns the name before.
pub fn name_kernels(text: u32) -> u32 {
    Thread::current().kernel_name.replace(text)
}
