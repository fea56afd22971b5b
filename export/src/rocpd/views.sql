-- The views that rocpd's readers query. In our files the id of a process, a thread or an agent is
-- also its number, so those need no join.

CREATE VIEW dagprof_events AS
SELECT e.id AS event_id, e.guid, kind.string AS category, e.stack_id, e.parent_stack_id,
       e.correlation_id AS corr_id, e.extdata, e.call_stack, e.line_info
FROM rocpd_event e JOIN rocpd_string kind ON (kind.id, kind.guid) = (e.category_id, e.guid);

CREATE VIEW processes AS
SELECT p.nid, machine_id, system_name, hostname, release AS system_release,
       version AS system_version, guid, ppid, pid, init, start, end, fini, command
FROM rocpd_info_process p JOIN rocpd_info_node USING (guid);

CREATE VIEW threads AS
SELECT t.nid, machine_id, system_name, hostname, system_release, system_version, guid, p.ppid,
       p.pid, tid, t.start, t.end, name
FROM rocpd_info_thread t JOIN processes p USING (guid);

CREATE VIEW code_objects AS
SELECT id, guid, nid, pid, agent_id AS agent_abs_index, uri, load_base, load_size, load_delta,
       storage_type AS storage_type_str, json_extract(extdata, '$.size') AS code_object_size,
       json_extract(extdata, '$.storage_type') AS storage_type,
       json_extract(extdata, '$.memory_base') AS memory_base,
       json_extract(extdata, '$.memory_size') AS memory_size
FROM rocpd_info_code_object;

CREATE VIEW kernel_symbols AS
SELECT id, guid, nid, pid, code_object_id, kernel_name, display_name, kernel_object,
       kernarg_segment_size, kernarg_segment_alignment, group_segment_size, private_segment_size,
       sgpr_count, arch_vgpr_count, accum_vgpr_count,
       json_extract(extdata, '$.size') AS kernel_symbol_size, id AS kernel_id,
       json_extract(extdata, '$.kernel_code_entry_byte_offset') AS kernel_code_entry_byte_offset,
       display_name AS formatted_kernel_name,
       json_extract(extdata, '$.demangled_kernel_name') AS demangled_kernel_name,
       json_extract(extdata, '$.truncated_kernel_name') AS truncated_kernel_name,
       json_extract(extdata, '$.kernel_address.handle') AS kernel_address
FROM rocpd_info_kernel_symbol;

CREATE VIEW regions AS
SELECT r.id, r.guid, category, title.string AS name, nid, pid, tid, start, end,
       end - start AS duration, event_id, stack_id, parent_stack_id, corr_id, e.extdata,
       call_stack, line_info
FROM rocpd_region r
JOIN dagprof_events e USING (event_id, guid)
JOIN rocpd_string title ON (title.id, title.guid) = (r.name_id, r.guid);

CREATE VIEW samples AS
SELECT s.id, s.guid, category, title.string AS name, nid, pid, tid, timestamp, event_id, stack_id,
       parent_stack_id, corr_id, e.extdata, call_stack, line_info
FROM rocpd_sample s
JOIN dagprof_events e USING (event_id, guid)
JOIN rocpd_track track ON (track.id, track.guid) = (s.track_id, s.guid)
JOIN rocpd_string title ON (title.id, title.guid) = (track.name_id, s.guid);

CREATE VIEW sample_regions AS
SELECT id, guid, category, name, nid, pid, tid, timestamp AS start, timestamp AS end,
       0 AS duration, event_id, stack_id, parent_stack_id, corr_id, extdata, call_stack, line_info
FROM samples;

CREATE VIEW regions_and_samples AS SELECT * FROM regions UNION ALL SELECT * FROM sample_regions;

CREATE VIEW region_args AS
SELECT r.id, guid, nid, pid, a.type, a.name, a.value
FROM rocpd_region r JOIN rocpd_arg a USING (event_id, guid);

CREATE VIEW events_args AS
SELECT event_id, category, stack_id, parent_stack_id, corr_id AS correlation_id,
       position AS arg_position, type AS arg_type, name AS arg_name, value AS arg_value,
       call_stack, line_info, a.extdata
FROM dagprof_events JOIN rocpd_arg a USING (event_id, guid);

CREATE VIEW kernels AS
SELECT k.id, k.guid, tid, category, label.string AS region, symbol.display_name AS name, k.nid,
       k.pid, gpu.absolute_index AS agent_abs_index, gpu.logical_index AS agent_log_index,
       gpu.type_index AS agent_type_index, gpu.type AS agent_type, code_object_id, kernel_id,
       dispatch_id, stream_id, queue_id, graph_exec_id, graph_node_id, q.name AS queue,
       s.name AS stream, start, end, end - start AS duration,
       grid_size_x AS grid_x, grid_size_y AS grid_y, grid_size_z AS grid_z,
       workgroup_size_x AS workgroup_x, workgroup_size_y AS workgroup_y,
       workgroup_size_z AS workgroup_z, k.group_segment_size AS lds_size,
       k.private_segment_size AS scratch_size, arch_vgpr_count AS vgpr_count, accum_vgpr_count,
       sgpr_count, symbol.group_segment_size AS static_lds_size,
       symbol.private_segment_size AS static_scratch_size, event_id, stack_id, parent_stack_id,
       corr_id, json_extract(k.extdata, '$.attribution') AS graph_attribution,
       json_extract(k.extdata, '$.source') AS source,
       json_extract(k.extdata, '$.node_ranges') AS node_ranges
FROM rocpd_kernel_dispatch k
JOIN dagprof_events USING (event_id, guid)
LEFT JOIN rocpd_string label ON (label.id, label.guid) = (region_name_id, k.guid)
LEFT JOIN rocpd_info_kernel_symbol symbol ON (symbol.id, symbol.guid) = (kernel_id, k.guid)
LEFT JOIN rocpd_info_agent gpu ON (gpu.id, gpu.guid) = (agent_id, k.guid)
LEFT JOIN rocpd_info_queue q ON (q.id, q.guid) = (queue_id, k.guid)
LEFT JOIN rocpd_info_stream s ON (s.id, s.guid) = (stream_id, k.guid);

CREATE VIEW memory_copies AS
SELECT c.id, c.guid, category, c.nid, c.pid, tid, start, end, end - start AS duration,
       title.string AS name, label.string AS region_name, stream_id, queue_id, graph_exec_id,
       graph_node_id, s.name AS stream_name, NULL AS queue_name, size,
       dst.name AS dst_device, dst.absolute_index AS dst_agent_abs_index,
       dst.logical_index AS dst_agent_log_index, dst.type_index AS dst_agent_type_index,
       dst.type AS dst_agent_type, dst_address,
       src.name AS src_device, src.absolute_index AS src_agent_abs_index,
       src.logical_index AS src_agent_log_index, src.type_index AS src_agent_type_index,
       src.type AS src_agent_type, src_address, stack_id, parent_stack_id, corr_id,
       json_extract(c.extdata, '$.attribution') AS graph_attribution,
       json_extract(c.extdata, '$.source') AS source,
       json_extract(c.extdata, '$.node_ranges') AS node_ranges
FROM rocpd_memory_copy c
JOIN dagprof_events USING (event_id, guid)
JOIN rocpd_string title ON (title.id, title.guid) = (name_id, c.guid)
LEFT JOIN rocpd_string label ON (label.id, label.guid) = (region_name_id, c.guid)
LEFT JOIN rocpd_info_agent dst ON (dst.id, dst.guid) = (dst_agent_id, c.guid)
LEFT JOIN rocpd_info_agent src ON (src.id, src.guid) = (src_agent_id, c.guid)
LEFT JOIN rocpd_info_stream s ON (s.id, s.guid) = (stream_id, c.guid);

CREATE VIEW graph_launches AS
SELECT l.id, l.guid, l.nid, l.pid, tid, agent_id, gpu.absolute_index AS agent_abs_index,
       gpu.logical_index AS agent_log_index, gpu.type_index AS agent_type_index,
       gpu.type AS agent_type, queue_id, q.name AS queue, 'Graph Execution' AS name, start, end,
       end - start AS duration, graph_exec_id, kernel_dispatch_count, event_id, stack_id,
       parent_stack_id, corr_id
FROM rocpd_graph_launch l
JOIN dagprof_events USING (event_id, guid)
LEFT JOIN rocpd_info_agent gpu ON (gpu.id, gpu.guid) = (agent_id, l.guid)
LEFT JOIN rocpd_info_queue q ON (q.id, q.guid) = (queue_id, l.guid);

CREATE VIEW hip_events AS
SELECT b.id, b.guid, category, title.string AS name, b.nid, b.pid, tid, start, end,
       end - start AS duration, gpu.absolute_index AS agent_abs_index,
       gpu.logical_index AS agent_log_index, gpu.type_index AS agent_type_index,
       gpu.type AS agent_type, queue_id, stream_id, hip_event_handle, source_queue_id, event_id,
       stack_id, parent_stack_id, corr_id
FROM rocpd_hip_event b
JOIN dagprof_events USING (event_id, guid)
JOIN rocpd_string title ON (title.id, title.guid) = (b.name_id, b.guid)
LEFT JOIN rocpd_info_agent gpu ON (gpu.id, gpu.guid) = (agent_id, b.guid);

CREATE VIEW memory_allocations AS
SELECT m.id, m.guid, category, m.nid, m.pid, tid, start, end, end - start AS duration, m.type,
       level, owner.name AS agent_name, owner.absolute_index AS agent_abs_index,
       owner.logical_index AS agent_log_index, owner.type_index AS agent_type_index,
       owner.type AS agent_type, address, size, queue_id, NULL AS queue_name, stream_id,
       s.name AS stream_name, stack_id, parent_stack_id, corr_id, e.extdata
FROM rocpd_memory_allocate m
JOIN dagprof_events e USING (event_id, guid)
LEFT JOIN rocpd_info_agent owner ON (owner.id, owner.guid) = (agent_id, m.guid)
LEFT JOIN rocpd_info_stream s ON (s.id, s.guid) = (stream_id, m.guid);

CREATE VIEW scratch_memory AS
SELECT id, guid, nid, pid, type AS operation, agent_name, agent_abs_index, agent_log_index,
       agent_type_index, agent_type, queue_id, tid, json_extract(extdata, '$.flags') AS alloc_flags,
       start, end, duration, size, address, corr_id AS correlation_id, stack_id, parent_stack_id, corr_id, category
FROM memory_allocations WHERE level = 'SCRATCH';

-- Durations in the two rankings are in microseconds.
CREATE VIEW top_kernels AS
SELECT name, count(*) AS total_calls, sum(duration) / 1e3 AS total_duration,
       avg(duration) / 1e3 AS average, 1e2 * sum(duration) / sum(sum(duration)) OVER () AS percentage
FROM kernels GROUP BY name ORDER BY total_duration DESC;

CREATE VIEW top AS
SELECT name, count(*) AS total_calls, sum(duration) / 1e3 AS total_duration,
       avg(duration) / 1e3 AS average, 1e2 * sum(duration) / sum(sum(duration)) OVER () AS percentage
FROM (SELECT name, duration FROM kernels
      UNION ALL SELECT name, duration FROM memory_copies
      UNION ALL SELECT name, duration FROM regions)
GROUP BY name ORDER BY total_duration DESC;

CREATE VIEW busy AS
SELECT *, 1.0 * GpuTime / WallTime AS Busy
FROM (SELECT agent_id, type, sum(end - start) AS GpuTime,
             max(max(end)) OVER () - min(min(start)) OVER () AS WallTime
      FROM (SELECT guid, agent_abs_index AS agent_id, agent_type AS type, start, end FROM kernels
            UNION ALL
            SELECT guid, dst_agent_abs_index, dst_agent_type, start, end FROM memory_copies)
      GROUP BY guid, agent_id);
