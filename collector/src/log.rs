//! A collector's log: opened at first use, finished at exit, and left behind by a fork.

use crate::{cpython, lane, lock, stack, warn};
use rustc_hash::{FxHashMap, FxHashSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, Ordering};
use std::sync::{Mutex, OnceLock};
use trace_log::record::{Body, CallBegan, CallEnded, Host, Notice, Remark, Role, Text};
use trace_log::{
    BOUND_VARIABLE, Bound, DEFAULT_OUTPUT, LogWriter, MAX_TAIL, OUTPUT_VARIABLE, Origin, now,
};
use zerocopy::{Immutable, IntoBytes};

/// A library has one, in a `static`.
pub struct Log {
    collector: &'static str,
    open: AtomicPtr<Open>,
    /// A flag and not a lock, since a forked child must be able to clear it.
    opening: AtomicBool,
    off: AtomicBool,
    muted: AtomicBool,
    forks: AtomicU32,
}

struct Open {
    writer: LogWriter,
    texts: Mutex<FxHashMap<Box<[u8]>, u32>>,
    notices: Mutex<FxHashSet<String>>,
    stacks: Mutex<stack::Stacks>,
}

static OPENED: OnceLock<&'static Log> = OnceLock::new();
/// A later destructor may still make the first record. Nothing would finish that log afterwards.
static HAS_EXITED: AtomicBool = AtomicBool::new(false);

impl Log {
    pub const fn new(collector: &'static str) -> Self {
        let [opening, off, muted] = [const { AtomicBool::new(false) }; 3];
        Self {
            collector,
            open: AtomicPtr::new(null_mut()),
            opening,
            off,
            muted,
            forks: AtomicU32::new(0),
        }
    }

    /// How many logs of its ancestors the process has left behind, with all their ids.
    #[inline]
    pub(crate) fn forks(&self) -> u32 {
        self.forks.load(Ordering::Relaxed)
    }

    #[inline]
    pub fn is_off(&self) -> bool {
        self.off.load(Ordering::Relaxed)
    }

    pub fn turn_off(&self) {
        self.off.store(true, Ordering::Relaxed);
    }

    /// The collector works on, for another purpose, and no log is made.
    pub fn mute(&self) {
        self.muted.store(true, Ordering::Relaxed);
    }

    /// Runs the collector's part of a call. Gives `None` if tracing is off, or a panic ended it.
    #[inline]
    pub fn guard<R>(&'static self, work: impl FnOnce() -> R) -> Option<R> {
        if self.is_off() {
            return None;
        }
        // SAFETY: the call has no precondition, and the thread's `errno` outlives this function.
        let (errno, before) = unsafe { (libc::__errno_location(), *libc::__errno_location()) };
        let result = catch_unwind(AssertUnwindSafe(work)).inspect_err(|_| self.stop_after_panic());
        // SAFETY: as above.
        unsafe { *errno = before };
        result.ok()
    }

    #[cold]
    fn stop_after_panic(&self) {
        self.turn_off();
        if let Some(open) = self.if_open() {
            let sentence = b"A fault in dagprof ended tracing early. The program ran on.";
            lane::append(&open.writer, &Notice { time: now() }, sentence);
        }
    }

    #[inline(always)]
    pub fn write<B: Body>(&'static self, body: &B, tail: &[u8]) {
        if let Some(open) = self.opened() {
            lane::append(&open.writer, body, tail);
        }
    }

    /// As many records as the list needs for tails, and none if it is empty.
    pub fn write_list<T: IntoBytes + Immutable>(&'static self, body: &impl Body, list: &[T]) {
        list.chunks(MAX_TAIL / size_of::<T>()).for_each(|part| self.write(body, part.as_bytes()));
    }

    /// The id of a text, which is written once. An empty text is 0.
    pub fn text(&'static self, text: &[u8]) -> u32 {
        let text = &text[..text.len().min(MAX_TAIL)];
        let Some(open) = self.opened().filter(|_| !text.is_empty()) else { return 0 };
        let mut texts = lock(&open.texts);
        texts.get(text).copied().unwrap_or_else(|| {
            let id = texts.len() as u32 + 1;
            self.write(&Text { time: now(), id }, text);
            texts.insert(text.into(), id);
            id
        })
    }

    /// The id of the calling thread's stack, which is written once.
    pub fn stack(&'static self) -> u32 {
        let Some(Open { stacks, .. }) = self.opened() else { return 0 };
        match cpython::frames::of_this_thread() {
            Some(Ok(frames)) => return stack::intern_with_python(&self, stacks, frames),
            Some(Err(version)) => self.remark(&format!(
                "Python's lines are unknown: dagprof reads the stacks of CPython 3.10 to 3.14 with \
                 the GIL, and this build of {version} is not among them."
            )),
            None => {}
        }
        stack::intern_current(&self, stacks, 0..0)
    }

    /// Writes that the thread begins a call which has a role, and from where. Returns that stack's id.
    pub fn begin_call(&'static self, call: u64, function: u32, role: Role) -> u32 {
        let stack = self.stack();
        self.write(&CallBegan { time: now(), call, function, stack, role }, &[]);
        stack
    }

    pub fn end_call(&'static self) {
        self.write(&CallEnded { time: now() }, &[]);
    }

    /// The id of a stack that holds only this return address.
    #[inline]
    pub fn site(&'static self, address: usize) -> u32 {
        self.opened().map_or(0, |open| stack::intern_site(&self, &open.stacks, address))
    }

    /// For the thread of a collector that holds records back. `flush` runs if the process is about
    /// to end abruptly.
    pub fn flush_if_asked(&self, flush: impl FnOnce()) {
        self.if_open().inspect(|open| open.writer.flush_if_asked(flush));
    }

    /// Leaves a sentence on what the trace lacks, for every report to show. Returns whether it is new.
    pub fn notice(&'static self, sentence: &str) -> bool {
        self.write_once(&Notice { time: now() }, sentence)
    }

    /// Leaves a sentence for every report that does not make the trace incomplete.
    pub fn remark(&'static self, sentence: &str) {
        self.write_once(&Remark { time: now() }, sentence);
    }

    /// Leaves a notice, and also tells the user at once.
    pub fn warn(&'static self, sentence: &str) {
        if self.notice(sentence) {
            warn(sentence);
        }
    }

    fn write_once(&'static self, body: &impl Body, sentence: &str) -> bool {
        let is_new = self.opened().is_some_and(|open| lock(&open.notices).insert(sentence.into()));
        if is_new {
            self.write(body, sentence.as_bytes());
        }
        is_new
    }

    #[inline]
    fn if_open(&self) -> Option<&'static Open> {
        // SAFETY: the pointer is null, or comes from a box that is never freed.
        unsafe { self.open.load(Ordering::Acquire).as_ref() }
    }

    #[inline]
    fn opened(&'static self) -> Option<&'static Open> {
        self.if_open().or_else(|| self.create())
    }

    #[cold]
    fn create(&'static self) -> Option<&'static Open> {
        if self.muted.load(Ordering::Relaxed) {
            return None;
        }
        while self.opening.swap(true, Ordering::Acquire) {
            if self.is_off() {
                return None;
            }
            std::thread::yield_now();
        }
        if self.if_open().is_none() && !self.is_off() {
            let named = std::env::var_os(OUTPUT_VARIABLE).filter(|folder| !folder.is_empty());
            let folder = PathBuf::from(named.unwrap_or(DEFAULT_OUTPUT.into()));
            let bound = std::env::var(BOUND_VARIABLE)
                .ok()
                .and_then(|bytes| Bound::new(bytes.parse().ok()?));
            match LogWriter::create_within(&folder, &Origin::of_this_process(self.collector), bound)
            {
                Ok(writer) => self.publish(writer),
                Err(error) => {
                    self.turn_off();
                    let folder = folder.display();
                    warn(&format!("cannot write a log in {folder}: {error}; running untraced"));
                }
            }
        }
        self.opening.store(false, Ordering::Release);
        self.if_open()
    }

    fn publish(&'static self, writer: LogWriter) {
        if HAS_EXITED.load(Ordering::Relaxed) {
            writer.finish();
        }
        let (texts, notices, stacks) = Default::default();
        let open = Box::new(Open { writer, texts, notices, stacks });
        self.open.store(Box::into_raw(open), Ordering::Release);
        self.write(&Host { time: now() }, &describe_host());
        if OPENED.set(self).is_ok() {
            // SAFETY: the library is never unloaded, so the handler stays valid.
            unsafe { libc::pthread_atfork(None, None, Some(leave_parents_log)) };
        }
    }
}

impl stack::Journal for &'static Log {
    fn text(&self, text: &[u8]) -> u32 {
        Log::text(self, text)
    }

    fn write<B: Body>(&self, body: &B, tail: &[u8]) {
        Log::write(self, body, tail);
    }
}

fn describe_host() -> Vec<u8> {
    // SAFETY: zeros are a valid value, which the call replaces with C strings.
    let mut lines = unsafe {
        let mut system = std::mem::zeroed();
        libc::uname(&mut system);
        let fields =
            [system.sysname, system.release, system.version, system.machine, system.domainname];
        fields.map(|field| [crate::c_bytes(field.as_ptr()), b"\n"].concat()).concat()
    };
    lines.extend(std::fs::read("/etc/machine-id").unwrap_or_default());
    lines
}

extern "C" fn leave_parents_log() {
    let Some(log) = OPENED.get() else { return };
    if let Some(open) = log.if_open() {
        open.writer.abandon();
    }
    log.open.store(null_mut(), Ordering::Release);
    log.opening.store(false, Ordering::Release);
    log.forks.fetch_add(1, Ordering::Relaxed);
    lane::forget();
}

/// Runs after the program's exit handlers, and not on `_exit` or a fatal signal.
#[used]
#[unsafe(link_section = ".fini_array")]
static FINISH: extern "C" fn() = finish;

extern "C" fn finish() {
    HAS_EXITED.store(true, Ordering::Relaxed);
    let Some((log, open)) = OPENED.get().and_then(|log| Some((log, log.if_open()?))) else {
        return;
    };
    open.writer.finish();
    log.guard(|| {
        let (path, lost) = (open.writer.path().display(), open.writer.lost_records());
        if let Some(error) = open.writer.take_failure() {
            warn(&format!("cannot extend {path}: {error}; {lost} records were lost"));
        }
        match open.writer.restore_if_deleted() {
            Ok(false) => {}
            Ok(true) => warn(&format!("{path} was deleted during the run, and is written again")),
            Err(error) => warn(&format!("{path} was deleted during the run, and is lost: {error}")),
        }
    });
}
