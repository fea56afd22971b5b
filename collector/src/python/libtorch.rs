//! PyTorch's `RecordFunction`, by which its own profiler follows operators. Unlike a dispatch mode,
//! it changes neither the kernels that they choose nor what `torch.compile` checks.

use super::interpreter::look_up;
use crate::{c_bytes, c_slice, loaded};
use std::borrow::Cow;
use std::ffi::{CString, c_char, c_void};
use std::mem::MaybeUninit;

/// The address of an `at::RecordFunction`: one call of an operator, or one `record_function`.
pub type Record = usize;
/// It returns a `std::unique_ptr`, whose place comes first.
pub type OnStart = unsafe extern "C-unwind" fn(*mut usize, Record) -> *mut usize;
pub type OnEnd = unsafe extern "C" fn(Record, usize);

/// Indices into `Callback::flags`: `at::RecordScope`s, and then what else is asked for.
pub const OPERATORS: usize = 0;
pub const USER_RANGES: usize = 7;
pub const NEEDS_INPUTS: usize = 10;

/// `at::RecordFunctionCallback`. It has room to spare, in case a later release has more scopes.
#[repr(C)]
struct Callback {
    start: OnStart,
    end: OnEnd,
    sampling_probability: f64,
    flags: [bool; 40],
}

/// libstdc++'s.
#[repr(C)]
struct Vector<T> {
    start: *const T,
    end: *const T,
    capacity_end: *const T,
}

#[repr(C)]
struct Text {
    start: *const u8,
    length: usize,
    inline: [u8; 16],
}

pub struct Libtorch {
    add_callback: unsafe extern "C" fn(Callback) -> u64,
    pub remove_callback: unsafe extern "C" fn(u64),
    name: unsafe extern "C" fn(Record) -> *const c_char,
    input_sizes: unsafe extern "C-unwind" fn(*mut Vector<Vector<i64>>, Record, bool),
    input_types: unsafe extern "C-unwind" fn(*mut Vector<Text>, Record),
    delete: unsafe extern "C" fn(*const c_void),
}

/// A tensor that an operator was given.
pub struct Input {
    pub shape: Vec<i64>,
    pub element: Cow<'static, str>,
}

/// What PyTorch says that an operator's input is.
#[derive(PartialEq)]
enum Kind {
    /// With Python's name for the type of its elements.
    Tensor(Cow<'static, str>),
    List,
    Other,
}

impl Kind {
    fn named(name: &[u8]) -> Self {
        Self::Tensor(Cow::Borrowed(match name {
            b"float" => "float32",
            b"double" => "float64",
            b"c10::Half" => "float16",
            b"c10::BFloat16" => "bfloat16",
            b"long int" | b"long" => "int64",
            b"int" => "int32",
            b"short int" | b"short" => "int16",
            b"signed char" => "int8",
            b"unsigned char" => "uint8",
            b"c10::complex<float>" => "complex64",
            b"c10::complex<double>" => "complex128",
            [.., b'L', b'i', b's', b't'] => return Self::List,
            [b'a'..=b'z', ..] => {
                let name = String::from_utf8_lossy(name).trim_start_matches("c10::").to_lowercase();
                return Self::Tensor(name.into());
            }
            _ => return Self::Other,
        }))
    }
}

impl Libtorch {
    /// `None` if PyTorch is not loaded, and `Some(None)` if it lacks one of the functions.
    pub fn find() -> Option<Option<Self>> {
        let mut path = None;
        loaded::visit_until(|file| {
            let name = Some(loaded::name(file)).filter(|name| name.ends_with(b"libtorch_cpu.so"));
            path = name.and_then(|name| CString::new(name).ok());
            path.is_some()
        });
        // SAFETY: nothing gets loaded, and the handle keeps the library for good.
        let library = unsafe { libc::dlopen(path?.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        // SAFETY: the names spell out these types, for the one ABI of libstdc++ that they allow.
        let functions = || unsafe {
            Some(Self {
                add_callback: look_up(
                    library,
                    c"_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE",
                )?,
                remove_callback: look_up(library, c"_ZN2at14removeCallbackEm")?,
                name: look_up(library, c"_ZNK2at14RecordFunction4nameEv")?,
                input_sizes: look_up(
                    library,
                    c"_ZN5torch8profiler4impl10inputSizesERKN2at14RecordFunctionEb",
                )?,
                input_types: look_up(
                    library,
                    c"_ZN5torch8profiler4impl10inputTypesB5cxx11ERKN2at14RecordFunctionE",
                )?,
                // The one that PyTorch gets, which a preloaded allocator may define.
                delete: look_up(libc::RTLD_DEFAULT, c"_ZdlPv")
                    .or_else(|| look_up(library, c"_ZdlPv"))?,
            })
        };
        (!library.is_null()).then(functions)
    }

    /// On all threads. Returns what `remove_callback` takes.
    pub fn add_callback(&self, start: OnStart, end: OnEnd, wanted: &[usize]) -> u64 {
        let flags = std::array::from_fn(|index| wanted.contains(&index));
        // SAFETY: any thread may call it, and this library is never unloaded.
        unsafe { (self.add_callback)(Callback { start, end, sampling_probability: 1.0, flags }) }
    }

    /// # Safety
    /// The record is that of a running callback, here and below.
    pub unsafe fn name(&self, record: Record) -> &[u8] {
        // SAFETY: the caller's promise.
        unsafe { c_bytes((self.name)(record)) }
    }

    /// Frees the vector.
    ///
    /// # Safety
    /// PyTorch has made it, and `take` frees each element.
    unsafe fn take<T, R>(&self, vector: &Vector<T>, take: impl FnMut(&T) -> R) -> Vec<R> {
        let length = (vector.end as usize - vector.start as usize) / size_of::<T>();
        // SAFETY: the caller's promise.
        unsafe {
            let taken = c_slice(vector.start, length).iter().map(take).collect();
            (self.delete)(vector.start.cast());
            taken
        }
    }

    /// With `opens_lists`, a list of tensors gives a shape for each.
    unsafe fn shapes(&self, record: Record, opens_lists: bool) -> Vec<Vec<i64>> {
        let mut shapes = MaybeUninit::uninit();
        // SAFETY: the caller's promise. The function constructs its result in that place.
        unsafe {
            (self.input_sizes)(shapes.as_mut_ptr(), record, opens_lists);
            self.take(shapes.assume_init_ref(), |shape| self.take(shape, |&size| size))
        }
    }

    unsafe fn kinds(&self, record: Record) -> Vec<Kind> {
        let mut types = MaybeUninit::uninit();
        // SAFETY: as in `shapes`.
        unsafe {
            (self.input_types)(types.as_mut_ptr(), record);
            self.take(types.assume_init_ref(), |text| {
                let kind = Kind::named(c_slice(text.start, text.length));
                if text.start != text.inline.as_ptr() {
                    (self.delete)(text.start.cast());
                }
                kind
            })
        }
    }

    /// PyTorch may throw from here, and catches that itself around a callback.
    ///
    /// # Safety
    /// As for `name`. The callback is one for a start, and needs inputs.
    pub unsafe fn inputs(&self, record: Record) -> Vec<Input> {
        // SAFETY: the caller's promise.
        let (kinds, shapes) = unsafe { (self.kinds(record), self.shapes(record, false)) };
        // SAFETY: the caller's promise.
        let opened = kinds.contains(&Kind::List).then(|| unsafe { self.shapes(record, true) });
        let (opened, mut inputs) = (opened.unwrap_or_default(), Vec::new());
        let (mut more, mut next) = (opened.len().saturating_sub(shapes.len()), 0);
        for (kind, shape) in kinds.into_iter().zip(shapes) {
            match kind {
                Kind::List if opened.get(next).is_some_and(|first| !first.is_empty()) => {
                    // Nothing tells where one list ends and the next begins, or their elements' types.
                    let members = opened.iter().skip(next).take(1 + more);
                    inputs.extend(
                        members.map(|own| Input { shape: own.clone(), element: "unknown".into() }),
                    );
                    next += std::mem::take(&mut more);
                }
                Kind::Tensor(element) => inputs.push(Input { shape, element }),
                _ => {}
            }
            next += 1;
        }
        inputs
    }
}
