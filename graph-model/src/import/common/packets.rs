//! Packets and their times, in the model's terms.

use crate::model::{Command, Timing};
use trace_log::record::{Packet, UNFINISHED};

pub fn command_of(packet: &Packet) -> Command {
    let work = packet.work;
    Command {
        kernel: (packet.queue != 0).then_some(packet.kernel),
        grid: work.grid,
        block: work.block,
        group_segment_size: packet.group_segment_size,
        private_segment_size: packet.private_segment_size,
        is_task: false,
        queue: packet.queue,
        agent: packet.agent,
        source_agent: packet.source_agent,
        destination: work.destination,
        source: work.source,
        bytes: work.bytes,
    }
}

#[inline]
pub fn timing_of(start: u64, end: u64) -> Timing {
    if start == UNFINISHED { Timing::Unfinished } else { Timing::new(start, end) }
}
