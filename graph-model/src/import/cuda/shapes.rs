//! What dispatches did, and on which GPU.

use crate::event::Event;
use crate::import::Context;
use crate::import::common::packets::command_of;
use crate::model::{Command, Kernel};
use rustc_hash::FxHashMap;
use trace_log::record::CudaShape;

/// Where ids begin in a process that also uses HIP, whose collector counts from 0 too.
const FIRST_AGENT_BESIDE_HIP: u16 = 1 << 10;
const FIRST_KERNEL_BESIDE_HIP: u32 = 1 << 30;

fn is_beside_hip(context: &Context) -> bool {
    context.logs.iter().any(|log| log.origin.collector == "hip")
}

pub fn agent_id(context: &Context, agent: u16) -> u16 {
    agent.wrapping_add(if is_beside_hip(context) { FIRST_AGENT_BESIDE_HIP } else { 0 })
}

#[derive(Default)]
pub struct Shapes {
    /// Each with its stream's number.
    shapes: FxHashMap<u32, (Command, u32)>,
    /// Each kernel's id, by the text of its name.
    kernels: FxHashMap<u32, u32>,
    /// Numbered as they appear, by CUPTI's id of a stream.
    queues: FxHashMap<u32, u32>,
}

impl Shapes {
    pub fn get(&self, shape: u32) -> Option<(Command, u32)> {
        self.shapes.get(&shape).copied()
    }

    /// A call gives only a kernel's name, and a shape the rest.
    pub fn kernel(
        &mut self,
        context: &mut Context,
        log: usize,
        name: u32,
        shape: Option<&CudaShape>,
    ) -> u32 {
        let known = self.kernels.get(&name).copied();
        let id = known.unwrap_or_else(|| {
            self.kernels.len() as u32
                + if is_beside_hip(context) { FIRST_KERNEL_BESIDE_HIP } else { 1 }
        });
        if known.is_none() || shape.is_some() {
            let CudaShape { registers, packet, .. } = shape.copied().unwrap_or_default();
            let kernel = Kernel {
                symbol: context.definitions.text(log, name),
                private_segment_size: packet.private_segment_size,
                vgprs: registers.into(),
                ..Kernel::default()
            };
            self.kernels.insert(name, id);
            context.emit(Event::Kernel(id, kernel));
        }
        id
    }

    pub fn define(&mut self, context: &mut Context, log: usize, shape: &CudaShape, stream: u32) {
        let mut command = command_of(&shape.packet);
        [command.agent, command.source_agent] =
            [command.agent, command.source_agent].map(|own| agent_id(context, own));
        if command.kernel.is_some() {
            let next = self.queues.len() as u32 + 1;
            command.queue = *self.queues.entry(command.queue).or_insert(next);
            command.kernel = Some(self.kernel(context, log, shape.packet.work.name, Some(shape)));
        }
        self.shapes.insert(shape.shape, (command, stream));
    }
}
