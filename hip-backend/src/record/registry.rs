//! The program's kernels and variables. A fat binary is stored when one of its own is first used,
//! since libraries register far more than a program runs.

use super::memory::{Kind, Memories};
use super::output::Output;
use crate::base::Arguments::{self, *};
use archive::{Event, Id};
use code_object::Argument;
use collector::{c_bytes, c_slice, lock};
use rustc_hash::FxHashMap;
use std::ffi::{c_char, c_void};
use std::ops::Range;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

const WRAPPER_MAGIC: u32 = 0x4849_5046;

/// What the compiler passes for a fat binary.
#[repr(C)]
struct Wrapper {
    magic: u32,
    version: u32,
    image: usize,
}

pub struct Kernel {
    pub id: Id,
    pub name: Arc<str>,
    pub arguments: Vec<Argument>,
}

/// The arguments of an image's kernels.
pub struct Layouts(FxHashMap<String, Vec<Argument>>);

struct Managed {
    name: String,
    addresses: Range<u64>,
    alignment: u32,
}

struct FatBinary {
    image: usize,
    managed: Mutex<Vec<Managed>>,
    stored: OnceLock<Option<(Id, Layouts)>>,
}

pub struct Symbol {
    name: String,
    binary: Arc<FatBinary>,
    /// Its size, and whether it is constant.
    pub variable: Option<(u64, bool)>,
    recorded: OnceLock<Arc<Kernel>>,
}

/// It has a lock of its own, since libraries register while they hold the loader's.
#[derive(Default)]
struct Registered {
    binaries: FxHashMap<usize, Arc<FatBinary>>,
    symbols: FxHashMap<usize, Arc<Symbol>>,
}

static REGISTERED: LazyLock<Mutex<Registered>> = LazyLock::new(Mutex::default);

#[derive(Default)]
pub struct Modules {
    pub layouts: FxHashMap<u64, Layouts>,
    pub functions: FxHashMap<u64, Arc<Kernel>>,
}

/// # Safety
/// `arguments` are those of a call that has just returned `result`.
pub unsafe fn note_registration(arguments: &Arguments, result: u64) {
    let Registered { binaries, symbols } = &mut *lock(&REGISTERED);
    let mut add =
        |binary: *mut *mut c_void, address: *const c_void, name: *const c_char, variable| {
            let Some(binary) = binaries.get(&(binary as usize)).cloned() else { return };
            // SAFETY: the compiler passes a C string.
            let name = String::from_utf8_lossy(unsafe { c_bytes(name) }).into();
            let symbol = Symbol { name, binary, variable, recorded: OnceLock::new() };
            symbols.insert(address as usize, Arc::new(symbol));
        };
    match *arguments {
        __hipRegisterFunction(binary, stub, _, name, ..) => add(binary, stub, name, None),
        __hipRegisterVar(binary, shadow, name, _, _, size, is_constant, _) => {
            add(binary, shadow, name, Some((size as u64, is_constant != 0)));
        }
        __hipRegisterFatBinary(wrapper) => {
            // SAFETY: the compiler passes a wrapper, which HIP has just read.
            let wrapper = unsafe { wrapper.cast::<Wrapper>().as_ref() };
            if let Some(&Wrapper { magic: WRAPPER_MAGIC, image, .. }) = wrapper {
                let (managed, stored) = Default::default();
                let binary = FatBinary { image, managed, stored };
                binaries.insert(result as usize, Arc::new(binary));
            }
        }
        __hipRegisterManagedVar(binary, pointer, _, name, size, alignment) => {
            // SAFETY: HIP has stored the variable's address, and the compiler passes a C string.
            let (start, name) =
                unsafe { (*pointer as u64, String::from_utf8_lossy(c_bytes(name))) };
            let variable =
                Managed { name: name.into(), addresses: start..start + size as u64, alignment };
            binaries.get(&(binary as usize)).inspect(|binary| lock(&binary.managed).push(variable));
        }
        __hipUnregisterFatBinary(binary) => {
            if let Some(binary) = binaries.remove(&(binary as usize)) {
                symbols.retain(|_, symbol| !Arc::ptr_eq(&symbol.binary, &binary));
            }
        }
        _ => {}
    }
}

pub fn symbol_at(address: u64) -> Option<Arc<Symbol>> {
    lock(&REGISTERED).symbols.get(&(address as usize)).cloned()
}

/// # Safety
/// HIP has been given an image at this address, which stays there.
pub unsafe fn image_at<'a>(address: usize) -> Option<&'a [u8]> {
    // SAFETY: only bytes that the image's own headers describe are asked for.
    let start = |length| Some(unsafe { c_slice(address as *const u8, length) });
    start(code_object::image_length(start)?)
}

impl Layouts {
    pub fn of(image: &[u8]) -> Self {
        let kernels = code_object::code_objects(image).into_iter().flat_map(code_object::kernels);
        Self(kernels.flatten().map(|kernel| (kernel.name, kernel.arguments)).collect())
    }

    /// A compressed image's are known only from what HIP has loaded of it.
    pub fn arguments(&self, kernel: &str) -> Option<Vec<Argument>> {
        self.0.get(kernel).cloned().or_else(|| crate::base::kernels::arguments_of(kernel))
    }
}

impl Kernel {
    pub fn event(&self, binary: Option<Id>) -> Event {
        let argument_sizes = self.arguments.iter().map(|argument| argument.size).collect();
        Event::Kernel { id: self.id, name: self.name.to_string(), binary, argument_sizes }
    }
}

impl FatBinary {
    fn store(&self, out: &mut Output, memory: &mut Memories) -> Option<&(Id, Layouts)> {
        let store = || {
            // SAFETY: the binary is registered, so its library is loaded.
            let bytes = unsafe { image_at(self.image) }?;
            let (id, image) = (out.new_id(), out.put_image(bytes)?);
            out.append(&Event::FatBinary { id, image });
            for Managed { name, addresses, alignment } in lock(&self.managed).drain(..) {
                let (own, size) = (out.new_id(), addresses.end - addresses.start);
                out.append(&Event::Managed { id: own, name, binary: id, size, alignment });
                // As such it is read with care, since its library may be unloaded.
                memory.add(own, addresses, Kind::Registered);
                memory.reachable.insert(own);
            }
            Some((id, Layouts::of(bytes)))
        };
        self.stored.get_or_init(store).as_ref()
    }
}

impl Symbol {
    /// Writes it to the archive, the first time. A variable comes as a kernel without arguments.
    pub fn record(&self, out: &mut Output, memory: &mut Memories) -> Option<Arc<Kernel>> {
        if let Some(recorded) = self.recorded.get() {
            return Some(recorded.clone());
        }
        let &(binary, ref layouts) = self.binary.store(out, memory)?;
        let (id, name) = (out.new_id(), self.name.clone());
        let arguments =
            if self.variable.is_some() { Vec::new() } else { layouts.arguments(&name)? };
        let kernel = Kernel { id, name: name.as_str().into(), arguments };
        out.append(&match self.variable {
            Some((size, is_constant)) => Event::Variable { id, name, binary, size, is_constant },
            None => kernel.event(Some(binary)),
        });
        Some(self.recorded.get_or_init(|| Arc::new(kernel)).clone())
    }
}
