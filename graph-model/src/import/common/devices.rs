//! Agents, and the code that is loaded on them.

use crate::event::Event;
use crate::import::Context;
use crate::model::{Agent, CodeObject, Kernel};
use trace_log::{Entry, Record, record};

pub fn agent(context: &Context, log: usize, agent: &record::Agent) -> Agent {
    let text = |id| context.definitions.text(log, id);
    Agent {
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
    }
}

pub fn import(entry: &Entry, context: &mut Context) -> bool {
    let text = |id| context.definitions.text(entry.log, id);
    let event = match entry.record {
        Record::Agent(own) => Event::Agent(own.agent, agent(context, entry.log, own)),
        Record::AgentFile(file) => {
            let content = String::from_utf8_lossy(entry.tail).into();
            Event::AgentFile(file.agent, text(file.path), content)
        }
        Record::CodeObject(object) => {
            let described = CodeObject {
                agent: object.agent,
                uri: text(object.uri),
                load_base: object.load_base,
                load_size: object.load_size,
                load_delta: object.load_delta,
                memory_base: object.memory_base,
                memory_size: object.memory_size,
            };
            Event::CodeObject(object.id, described)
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
            Event::Kernel(kernel.id, described)
        }
        _ => return false,
    };
    context.emit(event);
    true
}
