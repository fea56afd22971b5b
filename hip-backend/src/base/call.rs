//! The call that a thread is in.

use super::context::{Context, Thread, new_call_id};
use super::functions::Function;
use super::scope::Scope;
use bindings::hip::hipStream_t;
use collector::periods::is_collecting;
use trace_log::{Extra, now};

const LEGACY_STREAM: usize = 1;
const THREAD_STREAM: usize = 2;

pub struct Call {
    pub function: Function,
    pub scope: &'static Scope,
    /// The stream that the call works on, with `hipStreamPerThread` spelled out.
    pub stream: Option<hipStream_t>,
    pub context: Context,
    /// Whether it gets a record of its own.
    pub is_logged: bool,
    /// Both are 0 unless it is logged, or about graphs.
    pub start: u64,
    pub end: u64,
    thread: &'static Thread,
}

impl Call {
    /// The call, and the real function's address. Follows a successful `prepare`.
    #[inline]
    pub fn prepared(function: Function) -> (Self, usize) {
        let (thread, context) = (Thread::current(), Context::default());
        let Some((scope, real)) = thread.target.get() else {
            unreachable!("only `route` jumps to a wrapper, and it prepares the call first")
        };
        (
            Self {
                function,
                scope,
                stream: None,
                context,
                is_logged: false,
                start: 0,
                end: 0,
                thread,
            },
            real,
        )
    }

    /// Gives it an id, and its context.
    #[inline]
    pub fn identify(&mut self, stream: Option<hipStream_t>) {
        self.stream = stream.map(|stream| {
            let is_thread_stream =
                stream as usize <= LEGACY_STREAM && self.function.uses_thread_stream();
            if is_thread_stream { THREAD_STREAM as hipStream_t } else { stream }
        });
        let context = &mut self.context;
        (context.thread, context.hidden) = (self.thread.id(), !is_collecting());
        let extra = self.function.api().map_or(Extra::Calls, Extra::CallsOf);
        self.is_logged = collector::wants(extra) && !context.hidden && !self.function.is_roctx();
        context.call = new_call_id();
        context.stream = match self.stream.map_or(0, |stream| stream as usize) {
            LEGACY_STREAM => 0,
            THREAD_STREAM => 1 << 63 | u64::from(context.thread),
            handle => handle as u64,
        };
    }

    /// From now on, what the thread submits belongs to this call.
    #[inline]
    pub fn make_current(&self) {
        self.thread.has_submitted.set(false);
        **self.thread.context.borrow_mut() = Some(self.context.clone());
    }

    #[inline]
    pub fn time(&self) -> u64 {
        if self.function.is_about_graphs() {
            now()
        } else if self.is_logged {
            self.thread.clock.now()
        } else {
            0
        }
    }

    /// For a library above HIP, whose own calls are the program's.
    pub fn admit_inner_calls(&self) {
        self.thread.target.set(None);
    }

    /// The text of what a library calls the kernels of this call, or 0.
    pub fn kernel_name(&self) -> u32 {
        self.thread.kernel_name.get()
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
