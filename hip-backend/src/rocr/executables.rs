//! Kernels, learned as their code objects are loaded: from fat binaries, modules or hiprtc alike.

use super::agents;
use super::tables::{collect, info, original, replace};
use crate::LOG;
use crate::base::kernels::{self, Kernel};
use bindings::hsa::*;
use code_object::{Descriptor, Operation, Registers};
use collector::c_slice;
use std::ffi::{CString, c_char, c_void};
use std::sync::atomic::{AtomicU32, Ordering};
use trace_log::{now, record};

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
    LOG.guard(|| kernels::unload(executable.handle));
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
        unsafe { collect(object, list) }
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

    let sizes = kernels::add_layout(name, &metadata.arguments);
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
    kernels::load(address, kernel);
}
