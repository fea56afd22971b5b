//! Agents, and the code that is loaded on them.

use crate::reader::Shared;
use crate::{Agent, CodeObject, Kernel};
use trace_log::{Entry, Record};

pub fn play(shared: &mut Shared, entry: &Entry) {
    let text = |id| shared.text(entry.log, id);
    match entry.record {
        Record::Agent(agent) => {
            let described = Agent {
                is_gpu: agent.is_gpu == 1,
                node: agent.node,
                name: text(agent.name),
                product: text(agent.product),
                vendor: text(agent.vendor),
                uuid: text(agent.uuid),
                max_workgroup_size: agent.max_workgroup_size,
                max_workgroup: agent.max_workgroup.map(u32::from),
                max_grid_size: agent.max_grid_size,
                max_grid: agent.max_grid,
                files: Default::default(),
            };
            shared.process.agents.insert(agent.agent, described);
        }
        Record::AgentFile(file) => {
            let path = text(file.path);
            if let Some(agent) = shared.process.agents.get_mut(&{ file.agent }) {
                agent.files.insert(path, String::from_utf8_lossy(entry.tail).into());
            }
        }
        Record::CodeObject(&trace_log::record::CodeObject {
            id,
            agent,
            uri,
            load_base,
            load_size,
            load_delta,
            memory_base,
            memory_size,
            ..
        }) => {
            let object = CodeObject {
                agent,
                uri: text(uri),
                load_base,
                load_size,
                load_delta,
                memory_base,
                memory_size,
            };
            shared.process.code_objects.insert(id, object);
        }
        Record::Kernel(kernel) => {
            let described = Kernel {
                symbol: text(kernel.name),
                code_object: kernel.code_object,
                address: kernel.address,
                entry_offset: kernel.entry_offset,
                kernarg_size: kernel.kernarg_size,
                kernarg_alignment: kernel.kernarg_alignment,
                group_segment_size: kernel.group_segment_size,
                private_segment_size: kernel.private_segment_size,
                sgprs: kernel.sgprs,
                vgprs: kernel.vgprs,
                accumulation_vgprs: kernel.accumulation_vgprs,
            };
            shared.process.kernels.insert(kernel.id, described);
        }
        _ => {}
    }
}
