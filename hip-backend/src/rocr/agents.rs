//! The CPUs and GPUs, numbered in ROCr's order.

use super::tables::{collect, info, original};
use crate::LOG;
use bindings::hsa::*;
use std::ffi::CStr;
use std::sync::{Arc, PoisonError, RwLock};
use trace_log::now;
use trace_log::record::{Agent, AgentFile};

const TOPOLOGY: &str = "/sys/devices/virtual/kfd/kfd/topology/nodes";

struct Known {
    handle: u64,
    is_gpu: bool,
    name: Arc<str>,
    pools: Vec<u64>,
}

static AGENTS: RwLock<Vec<Known>> = RwLock::new(Vec::new());

fn position(wanted: impl Fn(&Known) -> bool) -> Option<u16> {
    AGENTS
        .read()
        .unwrap_or_else(PoisonError::into_inner)
        .iter()
        .position(wanted)
        .map(|index| index as u16)
}

pub fn number(agent: hsa_agent_t) -> u16 {
    position(|known| known.handle == agent.handle).unwrap_or(0)
}

pub fn is_gpu(agent: hsa_agent_t) -> bool {
    position(|known| known.handle == agent.handle && known.is_gpu).is_some()
}

/// For a GPU, its architecture, such as `gfx90a`.
pub fn name(agent: hsa_agent_t) -> Arc<str> {
    let agents = AGENTS.read().unwrap_or_else(PoisonError::into_inner);
    let known = agents.iter().find(|known| known.handle == agent.handle);
    known.map(|known| known.name.clone()).unwrap_or_default()
}

/// Pools and regions share their handles.
pub fn owner_of_pool(pool: u64) -> u16 {
    position(|known| known.pools.contains(&pool)).unwrap_or(0)
}

/// # Safety
/// ROCr has called `OnLoad`.
pub unsafe fn discover() {
    let mut handles = Vec::<hsa_agent_t>::new();
    // SAFETY: the caller's promise; the list outlives the call.
    unsafe { original!(core.hsa_iterate_agents_fn(Some(collect), (&raw mut handles).cast())) };
    // SAFETY: the agents are ROCr's.
    let known =
        (0..).zip(handles).map(|(number, agent)| unsafe { describe(number, agent) }).collect();
    *AGENTS.write().unwrap_or_else(PoisonError::into_inner) = known;
}

/// # Safety
/// `handle` is one of ROCr's agents.
unsafe fn describe(agent: u16, handle: hsa_agent_t) -> Known {
    let mut pools = Vec::<hsa_amd_memory_pool_t>::new();
    // SAFETY: each attribute is read as the type that ROCr documents for it.
    let (record, name) = unsafe {
        let get = |attribute| {
            move |value| original!(core.hsa_agent_get_info_fn(handle, attribute, value))
        };
        let string = |attribute| {
            let bytes: [u8; 256] = info(get(attribute));
            CStr::from_bytes_until_nul(&bytes).unwrap_or_default().to_string_lossy().into_owned()
        };
        let text = |attribute| LOG.text(string(attribute).as_bytes());
        original!(ext.hsa_amd_agent_iterate_memory_pools_fn(
            handle,
            Some(collect),
            (&raw mut pools).cast()
        ));
        let record = Agent {
            agent,
            is_gpu: (info::<u32>(get(HSA_AGENT_INFO_DEVICE)) == HSA_DEVICE_TYPE_GPU).into(),
            node: info(get(HSA_AMD_AGENT_INFO_DRIVER_NODE_ID)),
            name: text(HSA_AGENT_INFO_NAME),
            product: text(HSA_AMD_AGENT_INFO_PRODUCT_NAME),
            vendor: text(HSA_AGENT_INFO_VENDOR_NAME),
            uuid: text(HSA_AMD_AGENT_INFO_UUID),
            max_workgroup_size: info(get(HSA_AGENT_INFO_WORKGROUP_MAX_SIZE)),
            max_workgroup: info(get(HSA_AGENT_INFO_WORKGROUP_MAX_DIM)),
            max_grid_size: info(get(HSA_AGENT_INFO_GRID_MAX_SIZE)),
            max_grid: info(get(HSA_AGENT_INFO_GRID_MAX_DIM)),
            time: now(),
        };
        (record, string(HSA_AGENT_INFO_NAME))
    };
    LOG.write(&record, &[]);
    copy_topology(agent, record.node);
    Known {
        handle: handle.handle,
        is_gpu: record.is_gpu == 1,
        name: name.into(),
        pools: pools.iter().map(|pool| pool.handle).collect(),
    }
}

/// Caches are left out: a GPU has hundreds, and reading them would slow every start.
fn copy_topology(agent: u16, node: u32) {
    let copy = |path: &str| {
        let content = std::fs::read(format!("{TOPOLOGY}/{node}/{path}"));
        let write = |content: Vec<u8>| {
            LOG.write(&AgentFile { agent, path: LOG.text(path.as_bytes()), time: now() }, &content)
        };
        content.map(write).is_ok()
    };
    for file in ["properties", "gpu_id", "name"] {
        copy(file);
    }
    for folder in ["mem_banks", "io_links"] {
        (0..u16::MAX).all(|index| copy(&format!("{folder}/{index}/properties")));
    }
}
