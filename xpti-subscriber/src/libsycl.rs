//! Stands between the program and a few of libsycl's functions, for what XPTI does not tell: the
//! line of a node without a code location, and which commands make up a graph and its launch.
//!
//! The names and layouts are those of libsycl's ABI version 8. Its exceptions pass through.

use crate::log::LOG;
use crate::redirection::{File, redirect};
use collector::c_bytes;
use std::cell::Cell;
use std::ffi::{CStr, c_char, c_void};
use std::mem::ManuallyDrop;
use std::sync::OnceLock;
use trace_log::now;
use trace_log::record::{SyclGraphFinalized, SyclHostTaskRuns, SyclLaunching};

/// In place of a file's name. The line is then the id of a stack.
pub const CALL_STACK: &CStr = c"<call stack>";
/// The same, while a host task is enqueued and runs. Line and column, which are cut to 32 bits
/// on the way, are then the halves of its event.
const HOST_TASK: &CStr = c"<host task>";

/// SYCL's headers that submit in their own name. A location has no folder to tell them by.
const SUBMITTING_HEADERS: [&[u8]; 5] = [
    b"enqueue_functions.hpp",
    b"free_function_commands.hpp",
    b"queue.hpp",
    b"handler.hpp",
    b"reduction.hpp",
];

/// `sycl::detail::code_location`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Location {
    file: *const c_char,
    function: *const c_char,
    line: u64,
    column: u64,
}

impl Location {
    fn named(name: &'static CStr, line: u64, column: u64) -> Self {
        Self { file: name.as_ptr(), function: name.as_ptr(), line, column }
    }

    fn of_stack() -> Option<Self> {
        LOG.guard(|| Self::named(CALL_STACK, LOG.stack().into(), 0))
    }
}

/// Room for a `tls_code_loc_t`, which makes a location the thread's own while it lives.
type Scope = [usize; 2];
type Object = *mut c_void;

/// libstdc++'s `std::function`.
#[repr(C)]
struct Function {
    state: [usize; 3],
    invoker: Option<Invoker>,
}

/// A host task has one argument or none, which is a register that is passed on either way.
type Invoker = unsafe extern "C-unwind" fn(*const Function, usize);

macro_rules! functions {
    ($($field:ident $(=> $ours:ident)?: fn($($argument:ty),*) $(-> $result:ty)? = $symbol:literal;)*) => {
        struct Real {
            $($field: unsafe extern "C-unwind" fn($($argument),*) $(-> $result)?,)*
        }

        impl Real {
            fn find(libsycl: &File) -> Option<Self> {
                let library = ManuallyDrop::new(libsycl.open()?);
                // SAFETY: the symbols spell out these types, and the handle is never closed.
                Some(unsafe { Self { $($field: *library.get($symbol).ok()?,)* } })
            }
        }

        fn stand_in(name: &[u8]) -> Option<usize> {
            $($(if name == $symbol.to_bytes() {
                return Some($ours as *const () as usize);
            })?)*
            None
        }
    };
}

functions! {
    enter => enter: fn(*mut Scope, *const Location) = c"_ZN4sycl3_V16detail14tls_code_loc_tC1ERKNS1_13code_locationE";
    leave => leave: fn(*mut Scope) = c"_ZN4sycl3_V16detail14tls_code_loc_tD1Ev";
    location: fn(*mut Scope) -> *mut Location = c"_ZN4sycl3_V16detail14tls_code_loc_t5queryEv";
    add => add: fn(Object, Object, Object, Object) -> Object = c"_ZN4sycl3_V13ext6oneapi12experimental6detail24modifiable_command_graph7addImplESt8functionIFvRNS0_7handlerEEERKSt6vectorINS3_4nodeESaISC_EE";
    finalize => finalize: fn(*mut u64, Object, Object) -> *mut u64 = c"_ZNK4sycl3_V13ext6oneapi12experimental6detail24modifiable_command_graph8finalizeERKNS0_13property_listE";
    launch => launch: fn(Object, *const u64) = c"_ZN4sycl3_V17handler16ext_oneapi_graphENS0_3ext6oneapi12experimental13command_graphILNS4_11graph_stateE1EEE";
    set_task => set_task: fn(Object, *mut Function) = c"_ZN4sycl3_V17handler11SetHostTaskEOSt8functionIFvvEE";
    set_interop_task => set_interop_task: fn(Object, *mut Function) = c"_ZN4sycl3_V17handler11SetHostTaskEOSt8functionIFvNS0_14interop_handleEEE";
}

static REAL: OnceLock<Real> = OnceLock::new();

thread_local! {
    static IS_LAUNCHING: Cell<bool> = const { Cell::new(false) };
    static HIDDEN_LOCATION: Cell<Option<Location>> = const { Cell::new(None) };
}

/// Covers the files that are loaded now. Without it, only what XPTI tells is known.
pub fn interpose() -> Option<()> {
    let libsycl = File::named(b"libsycl.so.8")?;
    REAL.set(Real::find(&libsycl)?).ok()?;
    // SAFETY: each stand-in has its function's type and calls it, and this library is never unloaded.
    unsafe { redirect(&libsycl, |name| stand_in(name).is_some(), stand_in) };
    Some(())
}

/// A stand-in is reached only after this is set.
fn real() -> &'static Real {
    REAL.wait()
}

unsafe extern "C-unwind" fn enter(scope: *mut Scope, given: *const Location) {
    // SAFETY: the arguments are the real function's, which copies the location.
    unsafe {
        let (file, line) = (c_bytes((*given).file), (*given).line);
        let name = file.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
        let is_users = line > 0 && !name.is_empty() && !SUBMITTING_HEADERS.contains(&name);
        let better = if is_users { None } else { Location::of_stack() };
        (real().enter)(scope, better.as_ref().map_or(given, std::ptr::from_ref))
    }
}

/// Ends a submission.
unsafe extern "C-unwind" fn leave(scope: *mut Scope) {
    if IS_LAUNCHING.take() {
        LOG.guard(|| LOG.write(&SyclLaunching { time: now(), graph: 0 }, &[]));
    }
    // SAFETY: the argument is the real function's.
    unsafe { (real().leave)(scope) }
}

unsafe extern "C-unwind" fn add(
    node: Object,
    graph: Object,
    group: Object,
    after: Object,
) -> Object {
    struct Entered(Scope);
    impl Drop for Entered {
        fn drop(&mut self) {
            // SAFETY: the scope was entered below.
            unsafe { leave(&mut self.0) }
        }
    }
    // SAFETY: the arguments are the real function's. A scope holds no pointer to itself, so it may move.
    unsafe {
        let _entered = Location::of_stack().map(|location| {
            let mut scope = Scope::default();
            (real().enter)(&mut scope, &location);
            Entered(scope)
        });
        (real().add)(node, graph, group, after)
    }
}

unsafe extern "C-unwind" fn finalize(
    exec: *mut u64,
    graph: Object,
    properties: Object,
) -> *mut u64 {
    let start = now();
    // SAFETY: the arguments are the real function's. An executable graph starts with its shared pointer.
    let (result, graph) = unsafe { ((real().finalize)(exec, graph, properties), *exec) };
    LOG.guard(|| LOG.write(&SyclGraphFinalized { time: now(), start, graph }, &[]));
    result
}

unsafe extern "C-unwind" fn launch(handler: Object, exec: *const u64) {
    // SAFETY: as in `finalize`.
    let graph = unsafe { *exec };
    IS_LAUNCHING.set(true);
    LOG.guard(|| LOG.write(&SyclLaunching { time: now(), graph }, &[]));
    // SAFETY: the arguments are the real function's.
    unsafe { (real().launch)(handler, exec) }
}

unsafe extern "C-unwind" fn set_task(handler: Object, task: *mut Function) {
    // SAFETY: the arguments are the real function's, which is about to take the task over.
    unsafe {
        LOG.guard(|| watch(&mut *task));
        (real().set_task)(handler, task)
    }
}

unsafe extern "C-unwind" fn set_interop_task(handler: Object, task: *mut Function) {
    // SAFETY: as above.
    unsafe {
        LOG.guard(|| watch(&mut *task));
        (real().set_interop_task)(handler, task)
    }
}

/// A function has no room for more state, so each pair of a task's code and the stack that made it
/// gets an invoker of its own. Later pairs have no line.
static WATCHED: [OnceLock<(Invoker, u32)>; 256] = [const { OnceLock::new() }; 256];

macro_rules! invokers {
    ($($digit:literal)*) => { invokers!(@rows [$($digit)*] $($digit)*) };
    (@rows $columns:tt $($row:literal)*) => { [$(invokers!(@row $row $columns)),*] };
    (@row $row:literal [$($column:literal)*]) => { [$(invoke::<{ 16 * $row + $column }>),*] };
}

const INVOKERS: [[Invoker; 16]; 16] = invokers!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);

fn watch(task: &mut Function) -> Option<()> {
    let own = (task.invoker?, LOG.stack());
    let is_own = |slot: &OnceLock<(Invoker, u32)>| {
        let (invoker, stack) = *slot.get_or_init(|| own);
        std::ptr::fn_addr_eq(invoker, own.0) && stack == own.1
    };
    task.invoker = Some(INVOKERS.as_flattened()[WATCHED.iter().position(is_own)?]);
    Some(())
}

unsafe extern "C-unwind" fn invoke<const SLOT: usize>(task: *const Function, argument: usize) {
    // SAFETY: `watch` took this invoker from a task of the same type.
    unsafe { note_run(SLOT)(task, argument) }
}

/// Gives the task's own invoker.
#[inline(never)]
fn note_run(slot: usize) -> Invoker {
    let (invoker, stack) = *WATCHED[slot].wait();
    LOG.guard(|| {
        // SAFETY: it gives the thread's location, whose file is null or a C string.
        let (file, event) = unsafe {
            let location = *(real().location)(&mut Scope::default());
            (c_bytes(location.file), location.line << 32 | location.column & 0xffff_ffff)
        };
        if file == HOST_TASK.to_bytes() {
            LOG.write(&SyclHostTaskRuns { time: now(), event, stack }, &[]);
        }
    });
    invoker
}

pub fn watches_host_tasks() -> bool {
    WATCHED[0].get().is_some()
}

/// The runtime hands the location of the thread that enqueues a host task to the one that runs it.
/// Nothing else tells that thread which command it runs.
pub fn begin_host_task(event: u64) {
    // SAFETY: the location is the thread's own, and the texts are static.
    let hidden = unsafe {
        (real().location)(&mut Scope::default()).replace(Location::named(
            HOST_TASK,
            event >> 32,
            event,
        ))
    };
    HIDDEN_LOCATION.set(Some(hidden));
}

pub fn end_task() {
    if let Some(hidden) = HIDDEN_LOCATION.take() {
        // SAFETY: the location is the thread's own, and gets back what it had when the task began.
        unsafe { (real().location)(&mut Scope::default()).write(hidden) };
    }
}
