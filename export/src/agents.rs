//! Agents as rocprofv3 describes them, from the driver's files.

use graph_model::{Agent, Process};
use serde_json::{Map, Value, json};

/// The numbers that the CSV and the JSON share, in their order.
pub const NUMBERS: &str = "cpu_cores_count simd_count cpu_core_id_base simd_id_base max_waves_per_simd \
    lds_size_in_kb gds_size_in_kb num_gws wave_front_size num_xcc cu_count array_count num_shader_banks \
    simd_arrays_per_engine cu_per_simd_array simd_per_cu max_slots_scratch_cu gfx_target_version vendor_id \
    device_id location_id domain drm_render_minor num_sdma_engines num_sdma_xgmi_engines \
    num_sdma_queues_per_engine num_cp_queues max_engine_clk_ccompute max_engine_clk_fcompute \
    sdma_fw_version fw_version capability cu_per_engine max_waves_per_cu family_id workgroup_max_size \
    grid_max_size local_mem_size hive_id gpu_id";

/// Bit fields from the lowest up. A field is one bit wide unless it says otherwise.
const CAPABILITY: &str = "HotPluggable HSAMMUPresent SharedWithGraphics QueueSizePowerOfTwo QueueSize32bit \
    QueueIdleEvent VALimit WatchPointsSupported WatchPointsTotalBits:4 DoorbellType:2 AQLQueueDoubleMap \
    DebugTrapSupported WaveLaunchTrapOverrideSupported WaveLaunchModeSupported \
    PreciseMemoryOperationsSupported DEPRECATED_SRAM_EDCSupport Mem_EDCSupport RASEventNotify \
    ASICRevision:4 SRAM_EDCSupport SVMAPISupported CoherentHostAccess DebugSupportedFirmware";
const LINK_FLAGS: &str = "Override NonCoherent NoAtomics32bit NoAtomics64bit NoPeerToPeerDMA";
const LINK_NUMBERS: &str = "type version_major version_minor node_from node_to weight min_latency max_latency \
    min_bandwidth max_bandwidth recommended_transfer_size";

/// The driver's number for an agent, which is what CSV and rocpd show.
pub fn node_of(process: &Process, agent: u16) -> u32 {
    process.agents.get(&agent).map_or(agent.into(), |agent| agent.node)
}

/// An agent's id in the JSON, where 0 is none.
pub fn handle_of(process: &Process, agent: Option<u16>) -> u32 {
    agent.map_or(0, |agent| node_of(process, agent).wrapping_add(1))
}

pub fn kind(agent: &Agent) -> &'static str {
    if agent.is_gpu { "GPU" } else { "CPU" }
}

/// Its place among the agents of its kind.
pub fn index_in_kind(process: &Process, agent: &Agent) -> usize {
    process
        .agents
        .values()
        .filter(|other| other.is_gpu == agent.is_gpu && other.node < agent.node)
        .count()
}

fn file<'a>(agent: &'a Agent, path: &str) -> &'a str {
    agent.files.get(path).map_or("", |content| content.trim())
}

pub fn model_name(agent: &Agent) -> &str {
    file(agent, "name")
}

/// From lines of `name value`. As in rocprofv3, what the driver does not list is 0.
fn property(properties: &str, name: &str) -> u64 {
    properties
        .lines()
        .find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.parse().ok())
        .unwrap_or(0)
}

pub fn number(agent: &Agent, name: &str) -> u64 {
    let ratio = |whole, part| number(agent, whole).checked_div(number(agent, part)).unwrap_or(0);
    let listed = |name| property(file(agent, "properties"), name);
    match name {
        "cu_count" if agent.is_gpu => ratio("simd_count", "simd_per_cu"),
        "cu_count" => listed("cpu_cores_count"),
        "num_shader_banks" => ratio("array_count", "simd_arrays_per_engine"),
        "cu_per_engine" => ratio("cu_count", "num_shader_banks"),
        "max_waves_per_cu" => listed("simd_per_cu").saturating_mul(listed("max_waves_per_simd")),
        "num_xcc" => listed(name).max(1),
        "workgroup_max_size" => agent.max_workgroup_size.into(),
        "grid_max_size" => agent.max_grid_size.into(),
        "gpu_id" => file(agent, "gpu_id").parse().unwrap_or(0),
        _ => listed(name),
    }
}

fn bit_fields(layout: &str, mut bits: u64) -> Value {
    let field = |field: &str| {
        let (name, width) = field
            .split_once(':')
            .map_or((field, 1), |(name, width)| (name, width.parse().unwrap_or(1)));
        let value = bits & ((1 << width) - 1);
        bits >>= width;
        (name.to_string(), value)
    };
    layout.split_whitespace().map(field).collect()
}

/// The numbered entries of one of the agent's folders.
fn entries(agent: &Agent, folder: &str, numbers: &str, flags: &str) -> Vec<Value> {
    let describe = |properties: &String| {
        let mut entry: Value =
            numbers.split_whitespace().map(|name| (name, property(properties, name))).collect();
        entry["flags"] = bit_fields(flags, property(properties, "flags"));
        entry
    };
    (0..)
        .map_while(|index| agent.files.get(&*format!("{folder}/{index}/properties")))
        .map(describe)
        .collect()
}

pub fn axes([x, y, z]: [u32; 3]) -> Value {
    json!({"x": x, "y": y, "z": z})
}

pub fn describe(process: &Process, agent: &Agent) -> Value {
    let banks = entries(
        agent,
        "mem_banks",
        "heap_type width mem_clk_max size_in_bytes",
        "HotPluggable NonVolatile",
    );
    let links = entries(agent, "io_links", LINK_NUMBERS, LINK_FLAGS);
    let uuid =
        agent.uuid.strip_prefix("GPU-").and_then(|digits| u128::from_str_radix(digits, 16).ok());
    let uuid: Value = uuid
        .unwrap_or(0)
        .to_le_bytes()
        .into_iter()
        .enumerate()
        .map(|(index, byte)| (format!("value{index}"), byte))
        .collect();
    let type_index = index_in_kind(process, agent);
    let rest = json!({
        "size": 312,
        "id": {"handle": agent.node.wrapping_add(1)},
        "type": if agent.is_gpu { 2 } else { 1 },
        "sdma_fw_version": bit_fields("uCodeSDMA:10 uCodeRes:10", number(agent, "sdma_fw_version")),
        "fw_version": bit_fields("uCode:10 Major:6 Minor:8 Stepping:8", number(agent, "fw_version")),
        "capability": bit_fields(CAPABILITY, number(agent, "capability")),
        "workgroup_max_dim": axes(agent.max_workgroup),
        "grid_max_dim": axes(agent.max_grid),
        "name": agent.name,
        "vendor_name": agent.vendor,
        "product_name": agent.product,
        "model_name": model_name(agent),
        "node_id": agent.node,
        "logical_node_id": agent.node,
        "logical_node_type_id": type_index,
        "runtime_visibility": {"hsa": 1, "hip": 1, "rccl": 1, "rocdecode": 1},
        "uuid": {"bytes": uuid},
        "mem_banks_count": banks.len(),
        "caches_count": 0,
        "io_links_count": links.len(),
        "mem_banks": banks,
        "caches": [],
        "io_links": links,
        "gpu_index": if agent.is_gpu { type_index as i64 } else { -1 },
    });
    let mut fields: Map<_, _> =
        NUMBERS.split_whitespace().map(|name| (name.into(), number(agent, name).into())).collect();
    fields.extend(rest.as_object().cloned().unwrap_or_default());
    fields.into()
}
