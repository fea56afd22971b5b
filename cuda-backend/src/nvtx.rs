//! NVTX's marks and ranges. Each library that uses NVTX has its own table of functions to fill in.

use crate::LOG;
use bindings::cuda::*;
use collector::{c_bytes, lock, markers};
use rustc_hash::FxHashSet;
use std::ffi::{CString, c_char, c_int, c_void};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{LazyLock, Mutex, Once};

/// What pushing and popping return without a tool.
const NO_DEPTH: c_int = -2;
/// CUPTI's ids for calls are below this, so exports can tell a marker from a call.
static IDS: AtomicU64 = AtomicU64::new(1 << 32);

/// A form in which NVTX passes a text.
trait Message: Copy {
    /// # Safety
    /// It is null, or valid as NVTX's interface says.
    unsafe fn text(self) -> Vec<u8>;
}

impl Message for *const c_char {
    unsafe fn text(self) -> Vec<u8> {
        // SAFETY: the caller's promise.
        unsafe { c_bytes(self) }.into()
    }
}

impl Message for *const wchar_t {
    unsafe fn text(self) -> Vec<u8> {
        // SAFETY: the caller's promise.
        let letters = unsafe {
            collector::c_slice(self, if self.is_null() { 0 } else { libc::wcslen(self) })
        };
        let letter =
            |&code: &i32| char::from_u32(code as u32).unwrap_or(char::REPLACEMENT_CHARACTER);
        String::from_iter(letters.iter().map(letter)).into()
    }
}

impl Message for *const nvtxEventAttributes_t {
    unsafe fn text(self) -> Vec<u8> {
        // SAFETY: the caller's promise. The handle of a registered text is a C string of ours.
        unsafe {
            match self.as_ref().map(|event| (event.messageType.cast_unsigned(), event.message)) {
                Some((NVTX_MESSAGE_TYPE_ASCII | NVTX_MESSAGE_TYPE_REGISTERED, text)) => {
                    text.ascii.text()
                }
                Some((NVTX_MESSAGE_TYPE_UNICODE, text)) => text.unicode.text(),
                _ => Vec::new(),
            }
        }
    }
}

/// Gives the marker's id.
///
/// # Safety
/// As for [`Message::text`].
unsafe fn note(message: impl Message, write: impl FnOnce(u64, &[u8])) -> u64 {
    let id = IDS.fetch_add(1, Ordering::Relaxed);
    // SAFETY: the caller's promise.
    LOG.guard(|| write(id, &unsafe { message.text() }));
    id
}

unsafe extern "C" fn mark<M: Message>(message: M) {
    // SAFETY: NVTX passes the program's argument on, here and below.
    unsafe { note(message, |id, text| markers::mark(&LOG, id, text)) };
}

unsafe extern "C" fn start<M: Message>(message: M) -> u64 {
    // SAFETY: as in `mark`.
    unsafe { note(message, |id, text| markers::start(&LOG, id, id, text)) }
}

unsafe extern "C" fn push<M: Message>(message: M) -> c_int {
    // SAFETY: as in `mark`.
    unsafe { note(message, |id, text| markers::push(&LOG, id, text)) };
    NO_DEPTH
}

extern "C" fn stop(id: u64) {
    LOG.guard(|| markers::stop(&LOG, id));
}

extern "C" fn pop() -> c_int {
    LOG.guard(|| markers::pop(&LOG));
    NO_DEPTH
}

type Domain = *const c_void;
type Event = *const nvtxEventAttributes_t;

unsafe extern "C" fn mark_in(_: Domain, event: Event) {
    // SAFETY: as in `mark`.
    unsafe { mark(event) }
}

unsafe extern "C" fn start_in(_: Domain, event: Event) -> u64 {
    // SAFETY: as in `mark`.
    unsafe { start(event) }
}

unsafe extern "C" fn push_in(_: Domain, event: Event) -> c_int {
    // SAFETY: as in `mark`.
    unsafe { push(event) }
}

extern "C" fn stop_in(_: Domain, id: u64) {
    stop(id)
}

unsafe extern "C" fn register<M: Message>(_: Domain, message: M) -> *const c_char {
    static TEXTS: LazyLock<Mutex<FxHashSet<CString>>> = LazyLock::new(Mutex::default);
    let keep = || {
        // SAFETY: as in `mark`.
        let (text, mut texts) = (CString::new(unsafe { message.text() }).ok()?, lock(&TEXTS));
        texts.insert(text.clone());
        Some(texts.get(&text)?.as_ptr())
    };
    LOG.guard(keep).flatten().unwrap_or_default()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn InitializeInjectionNvtx2(
    export_table: unsafe extern "C" fn(u32) -> *const NvtxExportTableCallbacks,
) -> c_int {
    static FORKS: Once = Once::new();
    extern "C" fn in_child() {
        markers::forget_ids();
    }
    type Wide = *const wchar_t;
    type Narrow = *const c_char;
    let core: &[(_, *const ())] = &[
        (NVTX_CBID_CORE_MarkEx, mark::<Event> as _),
        (NVTX_CBID_CORE_MarkA, mark::<Narrow> as _),
        (NVTX_CBID_CORE_MarkW, mark::<Wide> as _),
        (NVTX_CBID_CORE_RangeStartEx, start::<Event> as _),
        (NVTX_CBID_CORE_RangeStartA, start::<Narrow> as _),
        (NVTX_CBID_CORE_RangeStartW, start::<Wide> as _),
        (NVTX_CBID_CORE_RangeEnd, stop as _),
        (NVTX_CBID_CORE_RangePushEx, push::<Event> as _),
        (NVTX_CBID_CORE_RangePushA, push::<Narrow> as _),
        (NVTX_CBID_CORE_RangePushW, push::<Wide> as _),
        (NVTX_CBID_CORE_RangePop, pop as _),
    ];
    let with_domains: &[(_, *const ())] = &[
        (NVTX_CBID_CORE2_DomainMarkEx, mark_in as _),
        (NVTX_CBID_CORE2_DomainRangeStartEx, start_in as _),
        (NVTX_CBID_CORE2_DomainRangeEnd, stop_in as _),
        (NVTX_CBID_CORE2_DomainRangePushEx, push_in as _),
        (NVTX_CBID_CORE2_DomainRangePop, pop as _),
        (NVTX_CBID_CORE2_DomainRegisterStringA, register::<Narrow> as _),
        (NVTX_CBID_CORE2_DomainRegisterStringW, register::<Wide> as _),
    ];
    // SAFETY: NVTX gives each module's slots and their number, and each function has its slot's type.
    let fill = || unsafe {
        FORKS.call_once(|| _ = libc::pthread_atfork(None, None, Some(in_child)));
        let table_of = export_table(NVTX_ETID_CALLBACKS).as_ref()?.GetModuleFunctionTable?;
        for (module, functions) in
            [(NVTX_CB_MODULE_CORE, core), (NVTX_CB_MODULE_CORE2, with_domains)]
        {
            let (mut slots, mut count) = (std::ptr::null_mut(), 0);
            table_of(module, &mut slots, &mut count);
            for &(id, function) in functions.iter().filter(|&&(id, _)| id < count) {
                *(*slots.add(id as usize)).cast() = function;
            }
        }
        Some(())
    };
    LOG.guard(fill).flatten().is_some().into()
}
