//! The parts of the JSON that records refer to. rocpd keeps some of them as its extra data.

use crate::files::Files;
use crate::rows::*;
use crate::{Format, KernelNames, Options, Statistics, Summary, Table, agents};
use graph_model::{CodeObject, Kernel, Process, names};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

/// A record's `kind` is an index into this list, which readers know by heart.
const BUFFER_KINDS: &str = "NONE HSA_CORE_API HSA_AMD_EXT_API HSA_IMAGE_EXT_API HSA_FINALIZE_EXT_API HIP_RUNTIME_API \
    HIP_COMPILER_API MARKER_CORE_API MARKER_CONTROL_API MARKER_NAME_API MEMORY_COPY KERNEL_DISPATCH SCRATCH_MEMORY \
    CORRELATION_ID_RETIREMENT RCCL_API OMPT MEMORY_ALLOCATION RUNTIME_INITIALIZATION ROCDECODE_API ROCJPEG_API \
    HIP_STREAM HIP_RUNTIME_API_EXT HIP_COMPILER_API_EXT ROCDECODE_API_EXT KFD_EVENT_PAGE_MIGRATE KFD_EVENT_PAGE_FAULT \
    KFD_EVENT_QUEUE KFD_EVENT_UNMAP_FROM_GPU KFD_EVENT_DROPPED_EVENTS KFD_PAGE_MIGRATE KFD_PAGE_FAULT KFD_QUEUE \
    MARKER_CORE_RANGE_API HIP_GRAPH ROCSHMEM_API ROCSHMEM_API_EXT HIPFILE_API HIPFILE_API_EXT HIP_EVENT";
const STORED_IN_MEMORY: u32 = 2;

pub fn kind_number(kind: &str) -> Option<usize> {
    BUFFER_KINDS.split_whitespace().position(|own| own == kind)
}

/// `functions` gives those of a kind of call, by its number.
pub fn strings<'a>(functions: impl Fn(usize) -> Vec<&'a str>, new_names: &[&str]) -> Value {
    let operations = |kind| -> &[&str] {
        match Table::ALL.iter().find(|table| table.kind() == kind) {
            Some(Table::Markers) => &MARKER_OPERATIONS,
            Some(Table::Kernels) => {
                &["KERNEL_DISPATCH_NONE", "KERNEL_DISPATCH_ENQUEUE", "KERNEL_DISPATCH_COMPLETE"]
            }
            Some(Table::Copies) => &COPY_DIRECTIONS,
            Some(Table::Allocations) => &ALLOCATION_OPERATIONS,
            Some(Table::Scratch) => &SCRATCH_OPERATIONS,
            Some(Table::Events) => &EVENT_OPERATIONS,
            Some(Table::Launches) => &[
                "HIP_GRAPH_OPERATION_NONE",
                "HIP_GRAPH_OPERATION_EXEC_CREATE",
                "HIP_GRAPH_OPERATION_EXEC_DESTROY",
                "HIP_GRAPH_OPERATION_EXEC_LAUNCH",
            ],
            _ => &[],
        }
    };
    let kinds = BUFFER_KINDS.split_whitespace().enumerate().map(|(number, kind)| {
        json!({"kind": kind, "operations": ([operations(kind), &functions(number)].concat())})
    });
    let new_names = (1..).zip(new_names).map(|(key, name)| json!({"key": key, "value": name}));
    json!({
        "callback_records": [{"kind": "NONE", "operations": []}],
        "buffer_records": Vec::from_iter(kinds),
        "correlation_id": {"external": Vec::from_iter(new_names)},
        "counters": {"dimension_ids": []},
        "pc_sample_instructions": [],
        "pc_sample_comments": [],
        "att_filenames": [],
        "code_object_snapshot_filenames": [],
    })
}

/// A number for the machine that fits a signed column.
pub fn host_hash(host_name: &str) -> u32 {
    let mut hasher = DefaultHasher::new();
    host_name.hash(&mut hasher);
    hasher.finish() as u32
}

pub fn code_object(process: &Process, id: u32, object: &CodeObject) -> Value {
    json!({
        "size": if id == 0 { 0 } else { 88 },
        "code_object_id": id,
        "agent_id": {"handle": agents::handle_of(process, (id != 0).then_some(object.agent))},
        "uri": object.uri,
        "load_base": object.load_base,
        "load_size": object.load_size,
        "load_delta": object.load_delta,
        "storage_type": if id == 0 { 0 } else { STORED_IN_MEMORY },
        "memory_base": object.memory_base,
        "memory_size": object.memory_size,
    })
}

pub fn kernel(id: u32, kernel: &Kernel, form: KernelNames) -> Value {
    json!({
        "size": if id == 0 { 0 } else { 88 },
        "kernel_id": id,
        "code_object_id": kernel.code_object,
        "kernel_name": if id == 0 { String::new() } else { format!("{}.kd", kernel.symbol) },
        "kernel_object": kernel.address,
        "kernarg_segment_size": kernel.kernarg_size,
        "kernarg_segment_alignment": kernel.kernarg_alignment,
        "group_segment_size": kernel.group_segment_size,
        "private_segment_size": kernel.private_segment_size,
        "sgpr_count": kernel.sgprs,
        "arch_vgpr_count": kernel.vgprs,
        "accum_vgpr_count": kernel.accumulation_vgprs,
        "kernel_code_entry_byte_offset": kernel.entry_offset,
        "kernel_address": {"handle": kernel.address.wrapping_add_signed(kernel.entry_offset)},
        "formatted_kernel_name": form.of(&kernel.symbol),
        "demangled_kernel_name": names::demangled(&kernel.symbol),
        "truncated_kernel_name": names::truncated(&kernel.symbol),
    })
}

/// Readers take an id for an index, so blank entries stand at 0 and wherever a record was lost.
fn by_index<T: Default>(
    items: &BTreeMap<u32, T>,
    describe: impl Fn(u32, &T) -> Value,
) -> Vec<Value> {
    let entry =
        |id| items.get(&id).map_or_else(|| describe(0, &T::default()), |item| describe(id, item));
    let most_lost = 1 << 16;
    (0..=items.keys().copied().max().unwrap_or(0).min(items.len() as u32 + most_lost))
        .map(entry)
        .collect()
}

fn summary(summary: &Summary) -> Value {
    let Summary { count, total, mean, min, max, variance, sum_of_squares, .. } = summary;
    json!({"count": count, "sum": total, "sqr": sum_of_squares, "min": min, "max": max, "mean": mean, "stddev": variance.sqrt(), "variance": variance})
}

fn summaries(statistics: &Statistics) -> Vec<Value> {
    let totals = statistics.by_domain();
    let table = |table: Table| {
        let mut stats = summary(totals.iter().find(|total| total.name == table.title())?);
        stats["operations"] = statistics
            .by_name(table)
            .iter()
            .map(|entry| json!({"key": entry.name, "value": summary(entry)}))
            .collect();
        Some(json!({"domain": table.title(), "stats": stats}))
    };
    statistics.tables().filter_map(table).collect()
}

/// What the trace lacks, for readers who see only this file.
pub fn completeness(process: &Process) -> Value {
    let (counts, losses) = (process.counts(), process.losses);
    json!({
        "complete": process.is_complete(),
        "graph_dispatches_expected": counts.expected,
        "graph_dispatches_seen": counts.seen,
        "invalid_times": losses.invalid_times,
        "lost_records": losses.lost_records,
        "unreadable_records": losses.unreadable_records,
        "notices": process.notices,
    })
}

fn settings(options: &Options, files: &Files) -> Value {
    let (folder, has) =
        (files.folder.to_string_lossy(), |format| options.formats.contains(&format));
    json!({
        "output_path": folder,
        "output_file": files.name.to_string_lossy(),
        "tmp_directory": folder,
        "raw_output_path": options.patterns[0],
        "raw_output_file": options.patterns[1],
        "raw_tmp_directory": options.patterns[0],
        "perfetto_shmem_size_hint": 0,
        "perfetto_buffer_size": 0,
        "perfetto_buffer_fill_policy": "",
        "perfetto_backend": "",
        "summary": options.statistics,
        "summary_per_domain": false,
        "summary_groups": [],
        "summary_unit": "nsec",
        "summary_file": "stderr",
        "csv_output": has(Format::Csv),
        "json_output": has(Format::Json),
        "pftrace_output": has(Format::Perfetto),
        "otf2_output": false,
        "summary_output": options.statistics,
        "rocpd_output": has(Format::Rocpd),
        "kernel_rename": options.rename_kernels,
        "group_by_queue": false,
    })
}

pub fn describe(
    process: &Process,
    statistics: &Statistics,
    options: &Options,
    files: &Files,
) -> Value {
    let (origin, host) = (&process.origin, &process.host);
    json!({
        "metadata": {
            "node": {
                "id": host_hash(&origin.host),
                "hash": host_hash(&origin.host),
                "machine_id": host.machine_id,
                "system_name": host.system,
                "hostname": origin.host,
                "release": host.release,
                "version": host.version,
                "hardware_name": host.hardware,
                "domain_name": host.domain,
            },
            "pid": origin.pid,
            "init_time": process.span.start,
            "fini_time": process.span.end,
            "command": origin.command,
            "config": settings(options, files),
            "dagprof": completeness(process),
        },
        "agents": Vec::from_iter(process.agents.values().map(|agent| agents::describe(process, agent))),
        "counters": [],
        "code_objects": by_index(&process.code_objects, |id, object| code_object(process, id, object)),
        "kernel_symbols": by_index(&process.kernels, |id, own| kernel(id, own, options.kernel_names)),
        "host_functions": [],
        "summary": summaries(statistics),
        "callback_records": {"counter_collection": []},
    })
}
