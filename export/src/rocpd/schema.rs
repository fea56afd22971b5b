//! The tables of rocpd's schema 3.0.4. Each exists under a name that ends with the process's id,
//! so that databases can be merged, and as a view under its plain name.

pub const VERSION: [u32; 3] = [3, 0, 4];

const IN_PROCESS: &str = "nid INTEGER NOT NULL, pid INTEGER NOT NULL";
const TIMED: &str = "tid INTEGER, start BIGINT NOT NULL, end BIGINT NOT NULL, event_id INTEGER";
const IN_GRAPH: &str = "region_name_id INTEGER, graph_exec_id INTEGER, graph_node_id INTEGER, queue_id INTEGER, stream_id INTEGER";

/// Every table also has `id`, `guid` and `extdata`.
const TABLES: &[(&str, &[&str])] = &[
    ("metadata", &["tag TEXT NOT NULL, value TEXT NOT NULL"]),
    ("string", &["string TEXT NOT NULL UNIQUE"]),
    (
        "info_node",
        &[
            "hash BIGINT NOT NULL, machine_id TEXT NOT NULL, system_name TEXT, hostname TEXT, release TEXT",
            "version TEXT, hardware_name TEXT, domain_name TEXT",
        ],
    ),
    (
        "info_process",
        &[
            IN_PROCESS,
            "ppid INTEGER, init BIGINT, fini BIGINT, start BIGINT, end BIGINT, command TEXT",
            "environment JSONB NOT NULL DEFAULT '{}'",
        ],
    ),
    (
        "info_thread",
        &[IN_PROCESS, "ppid INTEGER, tid INTEGER NOT NULL, name TEXT, start BIGINT, end BIGINT"],
    ),
    (
        "info_agent",
        &[
            IN_PROCESS,
            "type TEXT, absolute_index INTEGER, logical_index INTEGER, type_index INTEGER, uuid INTEGER",
            "name TEXT, model_name TEXT, vendor_name TEXT, product_name TEXT, user_name TEXT",
        ],
    ),
    ("info_queue", &[IN_PROCESS, "name TEXT"]),
    ("info_stream", &[IN_PROCESS, "name TEXT"]),
    (
        "info_pmc",
        &[
            IN_PROCESS,
            "agent_id INTEGER, target_arch TEXT, event_code INT, instance_id INTEGER, name TEXT",
            "symbol TEXT, description TEXT, long_description TEXT, component TEXT, units TEXT",
            "value_type TEXT, block TEXT, expression TEXT, is_constant INTEGER, is_derived INTEGER",
            "spm_support INTEGER",
        ],
    ),
    (
        "info_code_object",
        &[
            IN_PROCESS,
            "agent_id INTEGER, uri TEXT, load_base BIGINT, load_size BIGINT, load_delta BIGINT",
            "storage_type TEXT",
        ],
    ),
    (
        "info_kernel_symbol",
        &[
            IN_PROCESS,
            "code_object_id INTEGER, kernel_name TEXT, display_name TEXT, kernel_object INTEGER",
            "kernarg_segment_size INTEGER, kernarg_segment_alignment INTEGER",
            "group_segment_size INTEGER, private_segment_size INTEGER",
            "sgpr_count INTEGER, arch_vgpr_count INTEGER, accum_vgpr_count INTEGER",
        ],
    ),
    ("track", &[IN_PROCESS, "tid INTEGER, name_id INTEGER"]),
    (
        "event",
        &[
            "category_id INTEGER, stack_id INTEGER, parent_stack_id INTEGER, correlation_id INTEGER",
            "call_stack JSONB NOT NULL DEFAULT '{}', line_info JSONB NOT NULL DEFAULT '{}'",
        ],
    ),
    ("arg", &["event_id INTEGER, position INTEGER, type TEXT, name TEXT, value TEXT"]),
    (
        "pmc_event",
        &[
            "event_id INTEGER, sample_id INTEGER, pmc_id INTEGER, value REAL",
            "xcc INTEGER, shader_engine INTEGER, instance INTEGER",
        ],
    ),
    ("region", &[IN_PROCESS, TIMED, "name_id INTEGER NOT NULL"]),
    ("sample", &["track_id INTEGER NOT NULL, timestamp BIGINT NOT NULL, event_id INTEGER"]),
    (
        "kernel_dispatch",
        &[
            IN_PROCESS,
            TIMED,
            IN_GRAPH,
            "agent_id INTEGER, kernel_id INTEGER, dispatch_id INTEGER",
            "private_segment_size INTEGER, group_segment_size INTEGER",
            "workgroup_size_x INTEGER, workgroup_size_y INTEGER, workgroup_size_z INTEGER",
            "grid_size_x INTEGER, grid_size_y INTEGER, grid_size_z INTEGER",
        ],
    ),
    (
        "memory_copy",
        &[
            IN_PROCESS,
            TIMED,
            IN_GRAPH,
            "name_id INTEGER, dst_agent_id INTEGER, dst_address INTEGER",
            "src_agent_id INTEGER, src_address INTEGER, size INTEGER",
        ],
    ),
    (
        "memory_allocate",
        &[
            IN_PROCESS,
            TIMED,
            "agent_id INTEGER, type TEXT, level TEXT, address INTEGER, size INTEGER",
            "queue_id INTEGER, stream_id INTEGER",
        ],
    ),
    (
        "graph_launch",
        &[
            IN_PROCESS,
            TIMED,
            "agent_id INTEGER, queue_id INTEGER, graph_exec_id INTEGER, kernel_dispatch_count INTEGER",
        ],
    ),
    (
        "hip_event",
        &[
            IN_PROCESS,
            TIMED,
            "name_id INTEGER NOT NULL, agent_id INTEGER, queue_id INTEGER, stream_id INTEGER",
            "hip_event_handle INTEGER, source_queue_id INTEGER",
        ],
    ),
];

/// `guid` holds only hexadecimal digits and dashes, and `suffix` is made from it.
pub fn statements(guid: &str, suffix: &str) -> String {
    let table = |(name, columns): &(&str, &[&str])| {
        let columns = columns.join(", ");
        format!(
            "CREATE TABLE rocpd_{name}{suffix} (id INTEGER PRIMARY KEY, guid TEXT NOT NULL DEFAULT '{guid}', \
             {columns}, extdata JSONB NOT NULL DEFAULT '{{}}');
             CREATE VIEW rocpd_{name} AS SELECT * FROM rocpd_{name}{suffix};"
        )
    };
    TABLES.iter().map(table).collect::<String>() + include_str!("views.sql")
}
