//! The kernels that are loaded.

use code_object::{Argument, Operation};
use collector::lock;
use rustc_hash::FxHashMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, LazyLock, Mutex, PoisonError, RwLock};

pub struct Kernel {
    pub id: u32,
    pub name: u32,
    pub operation: Option<Operation>,
    pub metadata: code_object::Kernel,
    pub executable: u64,
}

/// By the address of the kernel's descriptor, which is what a packet holds.
static LOADED: LazyLock<RwLock<FxHashMap<u64, Arc<Kernel>>>> = LazyLock::new(RwLock::default);
/// By the text of the kernel's name.
static LAYOUTS: LazyLock<Mutex<FxHashMap<u32, Arc<[Argument]>>>> = LazyLock::new(Mutex::default);

/// Counts the times that code was unloaded, after which an address may be another kernel's.
static UNLOADS: AtomicU32 = AtomicU32::new(0);

/// The kernels that one queue has seen, so that a dispatch takes no lock that other queues want.
#[derive(Default)]
pub struct Cache {
    unloads: u32,
    by_descriptor: FxHashMap<u64, Arc<Kernel>>,
}

impl Cache {
    pub fn at(&mut self, descriptor: u64) -> Option<Arc<Kernel>> {
        let unloads = UNLOADS.load(Ordering::Acquire);
        if std::mem::replace(&mut self.unloads, unloads) != unloads {
            self.by_descriptor.clear();
        }
        if let Some(kernel) = self.by_descriptor.get(&descriptor) {
            return Some(kernel.clone());
        }
        let kernel =
            LOADED.read().unwrap_or_else(PoisonError::into_inner).get(&descriptor)?.clone();
        self.by_descriptor.insert(descriptor, kernel.clone());
        Some(kernel)
    }
}

/// The arguments that all kernels of this name start with.
pub fn argument_layout(name: u32) -> Option<Arc<[Argument]>> {
    lock(&LAYOUTS).get(&name).cloned()
}

/// The arguments of the loaded kernels of this name, if they agree.
pub fn arguments_of(name: &str) -> Option<Vec<Argument>> {
    let loaded = LOADED.read().unwrap_or_else(PoisonError::into_inner);
    let mut named = loaded.values().map(|kernel| &kernel.metadata).filter(|own| own.name == name);
    let first = named.next()?;
    named.all(|other| other.arguments == first.arguments).then(|| first.arguments.clone())
}

pub fn forget_all() {
    LOADED.write().unwrap_or_else(PoisonError::into_inner).clear();
}

pub fn load(descriptor: u64, kernel: Kernel) {
    LOADED.write().unwrap_or_else(PoisonError::into_inner).insert(descriptor, Arc::new(kernel));
}

pub fn unload(executable: u64) {
    let mut loaded = LOADED.write().unwrap_or_else(PoisonError::into_inner);
    loaded.retain(|_, kernel| kernel.executable != executable);
    UNLOADS.fetch_add(1, Ordering::Release);
}

/// Returns the sizes of the arguments that all kernels of this name now start with.
pub fn add_layout(name: u32, arguments: &[Argument]) -> Vec<u32> {
    let mut layouts = lock(&LAYOUTS);
    let layout = layouts.entry(name).or_insert_with(|| arguments.into());
    let shared = layout.iter().zip(arguments).take_while(|(known, own)| known == own);
    *layout = shared.map(|(known, _)| known.clone()).collect();
    layout.iter().map(|argument| argument.size).collect()
}
