//! Kernels, learned as their code objects are loaded: from fat binaries, modules or hiprtc alike.

use super::{agents, info};
use crate::LOG;
use bindings::hsa::*;
use code_object::{Argument, Descriptor, Operation, Registers};
use collector::{c_slice, lock};
use rustc_hash::FxHashMap;
use std::ffi::{CString, c_char, c_void};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, LazyLock, Mutex, PoisonError, RwLock};
use trace_log::{now, record};

pub struct Kernel {
    pub id: u32,
    pub name: u32,
    pub operation: Option<Operation>,
    pub metadata: code_object::Kernel,
    executable: u64,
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
    let mut named = loaded.values().map(|it| &it.metadata).filter(|it| it.name == name);
    let first = named.next()?;
    named.all(|other| other.arguments == first.arguments).then(|| first.arguments.clone())
}

pub fn forget_all() {
    LOADED.write().unwrap_or_else(PoisonError::into_inner).clear();
}

/// # Safety
/// `core` is ROCr's table, during `OnLoad`.
pub unsafe fn install(core: *mut CoreApiTable) {
    // SAFETY: the caller's promise.
    unsafe {
        replace!(core, core: hsa_executable_freeze_fn => freeze, hsa_executable_destroy_fn => destroy);
    }
}

unsafe extern "C" fn freeze(executable: hsa_executable_t, options: *const c_char) -> hsa_status_t {
    // SAFETY: the arguments are passed on, and a frozen executable may be asked about.
    unsafe {
        let status = original!(core.hsa_executable_freeze_fn(executable, options));
        if status == HSA_STATUS_SUCCESS {
            LOG.guard(|| learn(executable));
        }
        status
    }
}

unsafe extern "C" fn destroy(executable: hsa_executable_t) -> hsa_status_t {
    LOG.guard(|| {
        let mut loaded = LOADED.write().unwrap_or_else(PoisonError::into_inner);
        loaded.retain(|_, kernel| kernel.executable != executable.handle);
        UNLOADS.fetch_add(1, Ordering::Release);
    });
    // SAFETY: the argument is passed on.
    unsafe { original!(core.hsa_executable_destroy_fn(executable)) }
}

/// # Safety
/// `executable` has just been frozen.
unsafe fn learn(executable: hsa_executable_t) -> Option<()> {
    static IDS: AtomicU32 = AtomicU32::new(1);
    unsafe extern "C" fn add(
        _: hsa_executable_t,
        object: hsa_loaded_code_object_t,
        list: *mut c_void,
    ) -> hsa_status_t {
        // SAFETY: the list is the one passed below.
        unsafe { super::collect(object, list) }
    }
    // SAFETY: each attribute is read as the type that ROCr documents for it. A code object's
    // storage must stay valid until its executable is destroyed.
    unsafe {
        let loader: hsa_ven_amd_loader_1_01_pfn_t = info(|table| {
            let size = size_of::<hsa_ven_amd_loader_1_01_pfn_t>();
            original!(core.hsa_system_get_major_extension_table_fn(
                HSA_EXTENSION_AMD_LOADER as u16,
                1,
                size,
                table
            ))
        });
        let get_info = loader.hsa_ven_amd_loader_loaded_code_object_get_info?;
        let mut objects = Vec::<hsa_loaded_code_object_t>::new();
        loader.hsa_ven_amd_loader_executable_iterate_loaded_code_objects?(
            executable,
            Some(add),
            (&raw mut objects).cast(),
        );

        for object in objects {
            let get = |attribute| move |value| get_info(object, attribute, value);
            let agent: hsa_agent_t = info(get(HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_AGENT));
            let mut uri = vec![
                0u8;
                info::<u32>(get(HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_URI_LENGTH))
                    as usize
                    + 1
            ];
            get(HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_URI)(uri.as_mut_ptr().cast());
            uri.pop();
            let record = record::CodeObject {
                id: IDS.fetch_add(1, Ordering::Relaxed),
                agent: agents::number(agent),
                uri: LOG.text(&uri),
                load_base: info(get(HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_BASE)),
                load_size: info(get(HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_SIZE)),
                load_delta: info(get(HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_DELTA)),
                memory_base: info(get(
                    HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_MEMORY_BASE,
                )),
                memory_size: info(get(
                    HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_MEMORY_SIZE,
                )),
                time: now(),
            };
            LOG.write(&record, &[]);
            let bytes = c_slice(record.memory_base as *const u8, record.memory_size as usize);
            match code_object::kernels(bytes) {
                Ok(kernels) => kernels
                    .into_iter()
                    .for_each(|kernel| register(&loader, executable, agent, &record, kernel)),
                Err(error) => drop(
                    LOG.notice(&format!("The kernels of a code object have no names: {error}.")),
                ),
            }
        }
    }
    Some(())
}

/// # Safety
/// `executable` is frozen.
unsafe fn register(
    loader: &hsa_ven_amd_loader_1_01_pfn_t,
    executable: hsa_executable_t,
    agent: hsa_agent_t,
    object: &record::CodeObject,
    metadata: code_object::Kernel,
) {
    static IDS: AtomicU32 = AtomicU32::new(1);
    let symbol_name = CString::new(format!("{}.kd", metadata.name)).unwrap_or_default();
    // SAFETY: the caller's promise; each result is read as its documented type.
    let address: u64 = unsafe {
        let symbol: hsa_executable_symbol_t = info(|symbol| {
            original!(core.hsa_executable_get_symbol_by_name_fn(
                executable,
                symbol_name.as_ptr(),
                &agent,
                symbol.cast()
            ))
        });
        if symbol.handle == 0 {
            return;
        }
        info(|value| {
            original!(core.hsa_executable_symbol_get_info_fn(
                symbol,
                HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT,
                value
            ))
        })
    };
    // SAFETY: the loader gives null, or its own copy of the descriptor.
    let descriptor = unsafe {
        let query = loader.hsa_ven_amd_loader_query_host_address;
        let bytes: *const [u8; Descriptor::SIZE] = info(|copy| {
            query.map_or(HSA_STATUS_ERROR, |query| query(address as *const _, copy.cast()))
        });
        bytes.as_ref().map(|bytes| Descriptor::new(*bytes))
    };
    let registers = descriptor.map(|descriptor| descriptor.registers(&agents::name(agent)));
    let Registers { sgprs, vgprs, accumulation_vgprs } = registers.unwrap_or_default();
    let (id, name) = (IDS.fetch_add(1, Ordering::Relaxed), LOG.text(metadata.name.as_bytes()));
    let record = record::Kernel {
        time: now(),
        id,
        name,
        agent: object.agent,
        code_object: object.id,
        address,
        entry_offset: descriptor.map_or(0, |descriptor| descriptor.entry_offset()),
        kernarg_size: metadata.kernarg_size,
        kernarg_alignment: metadata.kernarg_alignment,
        group_segment_size: metadata.group_segment_size,
        private_segment_size: metadata.private_segment_size,
        sgprs,
        vgprs,
        accumulation_vgprs,
    };
    LOG.write(&record, &[]);

    let mut layouts = lock(&LAYOUTS);
    let layout = layouts.entry(name).or_insert_with(|| metadata.arguments.as_slice().into());
    let shared = layout.iter().zip(&metadata.arguments).take_while(|(known, own)| known == own);
    *layout = shared.map(|(known, _)| known.clone()).collect();
    let sizes = Vec::from_iter(layout.iter().map(|argument| argument.size));
    drop(layouts);
    LOG.write(
        &record::ArgumentSizes { time: now(), name },
        zerocopy::IntoBytes::as_bytes(&sizes[..]),
    );

    let kernel = Kernel {
        id,
        name,
        operation: Operation::of(&metadata.name),
        metadata,
        executable: executable.handle,
    };
    LOADED.write().unwrap_or_else(PoisonError::into_inner).insert(address, Arc::new(kernel));
}
