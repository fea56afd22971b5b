//! A dispatch or a copy on its way to the hardware.

use super::kernels::Kernel;
use bindings::hsa::hsa_kernel_dispatch_packet_t;
use code_object::{Blit, Operation, Source};
use collector::c_slice;
use smallvec::SmallVec;
use std::sync::Arc;
use trace_log::record::{Kind, Packet, Work};

/// A dispatch's packet as numbers that are quick to compare, without its header and signal.
#[derive(Clone, Copy, Default)]
pub struct RawPacket {
    pub kernel_and_sizes: [u64; 5],
    pub arguments_address: u64,
}

#[inline]
pub fn raw(packet: &hsa_kernel_dispatch_packet_t) -> RawPacket {
    // SAFETY: a packet is 64 bytes of numbers, without padding.
    let [first, second, third, fourth, kernel, arguments_address]: [u64; 6] =
        unsafe { *std::ptr::from_ref(packet).cast() };
    RawPacket { kernel_and_sizes: [first >> 16, second, third, fourth, kernel], arguments_address }
}

pub struct Submission {
    /// All that is known without reading the arguments.
    pub packet: Packet,
    /// The kernel, and its argument segment.
    kernel: Option<(Arc<Kernel>, *const u8)>,
}

fn with_memory(work: Work, blit: &Blit) -> Work {
    let (source, source_span) = match blit.source {
        Source::Memory(region) => (region.start, region.span(blit.size)),
        Source::Pattern { .. } => (0, 0),
    };
    Work {
        destination: blit.destination.start,
        source,
        bytes: blit.size.into_iter().fold(1, u64::wrapping_mul),
        span: blit.destination.span(blit.size).max(source_span),
        ..work
    }
}

impl Submission {
    /// # Safety
    /// The packet's argument segment outlives the result: it has not been handed on yet.
    pub unsafe fn of_dispatch(
        packet: &hsa_kernel_dispatch_packet_t,
        kernel: Option<Arc<Kernel>>,
        agent: u16,
        queue: u32,
    ) -> Self {
        let kind = match kernel.as_ref().and_then(|kernel| kernel.operation) {
            Some(Operation::Copy) => Kind::COPY,
            Some(Operation::Fill) => Kind::FILL,
            None => Kind::KERNEL,
        };
        let (id, name) = kernel.as_ref().map_or((0, 0), |kernel| (kernel.id, kernel.name));
        let grid = [packet.grid_size_x, packet.grid_size_y, packet.grid_size_z];
        let block = [packet.workgroup_size_x, packet.workgroup_size_y, packet.workgroup_size_z]
            .map(u32::from);
        Self {
            packet: Packet {
                work: Work { kind, name, grid, block, ..Work::default() },
                kernel: id,
                queue,
                group_segment_size: packet.group_segment_size,
                private_segment_size: packet.private_segment_size,
                agent,
                source_agent: agent,
                arguments_read: 0,
            },
            kernel: kernel.map(|kernel| (kernel, packet.kernarg_address.cast_const().cast())),
        }
    }

    pub fn of_copy(copy: &Blit, agent: u16, source_agent: u16) -> Self {
        let work = with_memory(Work { kind: Kind::COPY, ..Work::default() }, copy);
        Self { packet: Packet { work, agent, source_agent, ..Packet::default() }, kernel: None }
    }

    /// The packet with a blit's memory filled in, and a kernel's arguments if they are `wanted`.
    /// The segment may be in device memory, which is slow to read.
    pub fn read(&self, wanted: bool) -> (Packet, SmallVec<[u8; 64]>) {
        let (mut packet, mut arguments) = (self.packet, SmallVec::new());
        let Some((kernel, address)) =
            self.kernel.as_ref().filter(|(kernel, _)| wanted || kernel.operation.is_some())
        else {
            return (packet, arguments);
        };
        // SAFETY: the promise made to `of_dispatch`; the metadata says how long the segment is.
        let segment = SmallVec::<[u8; 256]>::from_slice(unsafe {
            c_slice(*address, kernel.metadata.explicit_size())
        });
        if kernel.operation.is_some() {
            packet.work.destination = Blit::start_of_fill(&kernel.metadata, &segment).unwrap_or(0);
            packet.work = Blit::decode(&kernel.metadata, &segment)
                .map_or(packet.work, |blit| with_memory(packet.work, &blit));
        } else if !segment.is_empty() {
            packet.arguments_read = 1;
            for argument in &kernel.metadata.arguments {
                arguments.extend_from_slice(
                    &segment[argument.offset as usize..][..argument.size as usize],
                );
            }
        }
        (packet, arguments)
    }
}
