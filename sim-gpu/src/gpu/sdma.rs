//! Packets of the DMA engines.

use super::record::Entry;
use super::{Chip, Queue, transfer};
use crate::fail;
use code_object::{Blit, Region, Source};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

const NOP: u32 = 0;
const COPY: u32 = 1;
const FENCE: u32 = 5;
const TRAP: u32 = 6;
const POLL: u32 = 8;
const ATOMIC: u32 = 10;
const FILL: u32 = 11;
const TIMESTAMP: u32 = 13;

const LINEAR: u32 = 0;
const RECTANGLE: u32 = 4;
const ATOMIC_ADD: u64 = 47;
const POLL_EQUAL: u64 = 3;

/// Runs the first packet and returns when it ends, or `None` if it must wait.
pub(super) fn run(chip: &mut Chip, queue: &mut Queue, start: u64) -> Option<u64> {
    let words: [u32; 13] = queue.ring.words(queue.ring.read_index());
    let address = |index: usize| u64::from(words[index]) | u64::from(words[index + 1]) << 32;
    let bits = |index: usize, first: u32, count: u32| {
        u64::from(words[index] >> first) & ((1 << count) - 1)
    };
    // SAFETY: the runtime gives a packet aligned addresses that live until it has run.
    let word = || unsafe { AtomicU32::from_ptr(address(1) as *mut u32) };
    // SAFETY: as above.
    let double_word = || unsafe { AtomicU64::from_ptr(address(1) as *mut u64) };
    let mut blit = None;
    let length = match (words[0] & 0xff, words[0] >> 8 & 0xff) {
        (NOP, _) => 1 + bits(0, 16, 14),
        (COPY, LINEAR) => {
            blit = Some(Blit::copy(address(5), address(3), bits(1, 0, 30) + 1));
            7
        }
        (COPY, RECTANGLE) => {
            let unit = 1 << bits(0, 29, 3);
            let region = |at: usize| {
                let row_pitch = (bits(at + 3, 13, 19) + 1) * unit;
                let whole = Region {
                    start: address(at),
                    row_pitch,
                    slice_pitch: (bits(at + 4, 0, 28) + 1) * unit,
                };
                let corner =
                    [bits(at + 2, 0, 14) * unit, bits(at + 2, 16, 14), bits(at + 3, 0, 11)];
                Region { start: whole.at(corner), ..whole }
            };
            let size = [(bits(11, 0, 14) + 1) * unit, bits(11, 16, 14) + 1, bits(12, 0, 11) + 1];
            blit = Some(Blit { destination: region(6), source: Source::Memory(region(1)), size });
            13
        }
        (FILL, _) => {
            let source = Source::Pattern { address: &raw const words[3] as u64, bytes: 4 };
            blit = Some(Blit {
                destination: Region::linear(address(1)),
                source,
                size: [bits(4, 0, 22) + 4, 1, 1],
            });
            5
        }
        (FENCE, _) => {
            word().store(words[3], Ordering::Release);
            4
        }
        (TRAP, _) => {
            // A waiter that saw the signal's value may have destroyed the event already.
            let _ = chip.driver.events.set(bits(1, 0, 28) as u32);
            2
        }
        // Without its top bit, the packet polls a register, to flush the host data path.
        (POLL, _) if bits(0, 31, 1) == 0 => 6,
        (POLL, _) if bits(0, 28, 3) == POLL_EQUAL => {
            (word().load(Ordering::Acquire) & words[4] == words[3]).then_some(6)?
        }
        (ATOMIC, _) if bits(0, 25, 7) == ATOMIC_ADD => {
            double_word().fetch_add(address(3), Ordering::Release);
            8
        }
        (TIMESTAMP, _) => {
            double_word().store(queue.clock().ticks(start), Ordering::Release);
            3
        }
        _ => fail(format_args!("unknown SDMA packet {:#010x}", words[0])),
    };
    let mut end = start;
    if let Some(blit) = blit {
        // SAFETY: the runtime has checked the addresses.
        end = queue.clock().next_tick(start + unsafe { transfer::perform(&blit) });
        let kind = if matches!(blit.source, Source::Memory(_)) { "dma_copy" } else { "dma_fill" };
        let (gpu, tag) = (queue.gpu, blit.destination.start);
        chip.record.write(&Entry {
            gpu,
            queue: queue.id,
            kind,
            tag,
            start,
            end,
            ..Entry::default()
        });
    }
    queue.ring.advance(4 * length);
    Some(end)
}
