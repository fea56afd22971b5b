//! The XPTI dispatcher that loaded us.

use bindings::xpti::{object_data_t, payload_t, trace_event_data_t};
use collector::c_slice;
use libloading::os::unix::{Library, RTLD_LAZY};
use std::ffi::{CStr, c_char, c_void};
use std::sync::OnceLock;

pub type Event = *mut trace_event_data_t;
pub type Callback = unsafe extern "C" fn(
    kind: u16,
    parent: Event,
    event: Event,
    instance: u64,
    data: *const c_void,
);

/// The start of libstdc++'s `unordered_map<int32_t, int32_t>`, which holds an event's metadata.
/// XPTI offers no other way to read it, and the layout is part of libstdc++'s stable ABI.
#[repr(C)]
struct Metadata {
    buckets: *const c_void,
    bucket_count: usize,
    first: *const Item,
    count: usize,
}

#[repr(C)]
struct Item {
    next: *const Item,
    key: i32,
    object: i32,
}

pub struct Framework {
    register_stream: unsafe extern "C" fn(*const c_char) -> u8,
    register_callback: unsafe extern "C" fn(u8, u16, Callback) -> i32,
    query_payload: unsafe extern "C" fn(Event) -> *const payload_t,
    query_metadata: unsafe extern "C" fn(Event) -> *const Metadata,
    lookup_string: unsafe extern "C" fn(i32) -> *const c_char,
    lookup_object: unsafe extern "C" fn(i32) -> object_data_t,
}

impl Framework {
    pub fn get() -> Option<&'static Self> {
        static FOUND: OnceLock<Option<Framework>> = OnceLock::new();
        FOUND.get_or_init(Self::find).as_ref()
    }

    fn find() -> Option<Self> {
        let name = std::env::var_os("XPTI_FRAMEWORK_DISPATCHER").unwrap_or("libxptifw.so".into());
        // SAFETY: RTLD_NOLOAD runs no code, and the types are those of XPTI's header. Our handle
        // is never closed, so the functions stay valid.
        unsafe {
            let library = std::mem::ManuallyDrop::new(
                Library::open(Some(&name), RTLD_LAZY | libc::RTLD_NOLOAD).ok()?,
            );
            Some(Self {
                register_stream: *library.get(c"xptiRegisterStream").ok()?,
                register_callback: *library.get(c"xptiRegisterCallback").ok()?,
                query_payload: *library.get(c"xptiQueryPayload").ok()?,
                query_metadata: *library.get(c"xptiQueryMetadata").ok()?,
                lookup_string: *library.get(c"xptiLookupString").ok()?,
                lookup_object: *library.get(c"xptiLookupObject").ok()?,
            })
        }
    }

    pub fn subscribe(&self, stream: &CStr, kinds: &[u16], callback: Callback) {
        for &kind in kinds {
            // SAFETY: the name is a C string, and the callback's library is never unloaded.
            unsafe {
                (self.register_callback)((self.register_stream)(stream.as_ptr()), kind, callback)
            };
        }
    }

    /// # Safety
    /// `event` is that of the notification in progress.
    pub unsafe fn payload<'a>(&self, event: Event) -> Option<&'a payload_t> {
        // SAFETY: the caller's promise.
        unsafe { (self.query_payload)(event).as_ref() }
    }

    /// The bytes of a text or a number.
    ///
    /// # Safety
    /// `event` is that of the notification in progress.
    pub unsafe fn metadata<'a>(&self, event: Event, key: &[u8]) -> Option<&'a [u8]> {
        // SAFETY: the caller's promise. Items, strings and objects live as long as the event.
        unsafe {
            let metadata = (self.query_metadata)(event).as_ref()?;
            let items = std::iter::successors(metadata.first.as_ref(), |item| item.next.as_ref());
            let item = items
                .take(metadata.count)
                .find(|item| collector::c_bytes((self.lookup_string)(item.key)) == key)?;
            let object = (self.lookup_object)(item.object);
            Some(c_slice(object.data.cast(), object.size))
        }
    }
}
