//! HIP copies and fills memory with kernels of its own. Their arguments differ by release, and
//! the number of arguments tells the forms apart.

use crate::Kernel;

const PREFIX: &str = "__amd_rocclr_";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Copy,
    Fill,
}

/// Where a box of memory starts, and the bytes from one row, and one slice, to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Region {
    pub start: u64,
    pub row_pitch: u64,
    pub slice_pitch: u64,
}

impl Region {
    pub fn linear(start: u64) -> Self {
        Self { start, ..Self::default() }
    }

    /// The address of a byte in a row of a slice.
    pub fn at(&self, [byte, row, slice]: [u64; 3]) -> u64 {
        let rows = row.wrapping_mul(self.row_pitch);
        let slices = slice.wrapping_mul(self.slice_pitch);
        self.start.wrapping_add(byte).wrapping_add(rows).wrapping_add(slices)
    }

    /// The bytes from the start to past the last byte of a box of this size.
    pub fn span(&self, [width, height, depth]: [u64; 3]) -> u64 {
        self.at([width, height.saturating_sub(1), depth.saturating_sub(1)]).wrapping_sub(self.start)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Memory(Region),
    Pattern { address: u64, bytes: u64 },
}

/// A copy or a fill of a box of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Blit {
    pub destination: Region,
    pub source: Source,
    /// Bytes in a row, rows, and slices.
    pub size: [u64; 3],
}

impl Operation {
    /// What the kernel of this name does, if it is one of HIP's blit kernels.
    pub fn of(kernel_name: &str) -> Option<Self> {
        match kernel_name.strip_prefix(PREFIX)?.get(..4)? {
            "copy" => Some(Self::Copy),
            "fill" => Some(Self::Fill),
            _ => None,
        }
    }
}

impl Blit {
    pub fn copy(destination: u64, source: u64, bytes: u64) -> Self {
        let source = Source::Memory(Region::linear(source));
        Self { destination: Region::linear(destination), source, size: [bytes, 1, 1] }
    }

    fn fill(start: u64, end: u64, address: u64, bytes: u64) -> Self {
        let source = Source::Pattern { address, bytes };
        Self { destination: Region::linear(start), source, size: [end.wrapping_sub(start), 1, 1] }
    }

    /// Where a fill starts. Some forms in ROCm 7 do not say plainly where it ends.
    pub fn start_of_fill(kernel: &Kernel, kernarg: &[u8]) -> Option<u64> {
        let first = kernel
            .arguments
            .first()
            .filter(|_| kernel.name.strip_prefix(PREFIX) == Some("fillBufferUnAligned"))?;
        Some(u64::from_le_bytes(*kernarg.get(first.offset as usize..)?.first_chunk()?))
    }

    /// What a dispatch of `kernel` with this argument segment does, if its form is a known one.
    pub fn decode(kernel: &Kernel, kernarg: &[u8]) -> Option<Self> {
        let element = |index: usize, lane: usize| {
            let argument = kernel.arguments.get(index)?;
            let size = (argument.size as usize).min(8);
            let mut value = [0; 8];
            value[..size]
                .copy_from_slice(kernarg.get(argument.offset as usize + 8 * lane..)?.get(..size)?);
            Some(u64::from_le_bytes(value))
        };
        let value = |index| element(index, 0);
        let scaled = |index, unit: u64| value(index)?.checked_mul(unit);
        // Of the first pointers, one for each element size, a single one is set.
        let typed_buffer = |count| {
            (0..count).find_map(|index| Some((value(index).filter(|&set| set != 0)?, 1 << index)))
        };
        Some(match (kernel.name.strip_prefix(PREFIX)?, kernel.arguments.len()) {
            ("copyBuffer", 7 | 8) => Self::copy(value(1)?, value(0)?, value(2)?),
            ("copyBuffer", 9) => {
                let source = value(0)?.checked_add(value(2)?)?;
                Self::copy(value(1)?.checked_add(value(3)?)?, source, value(4)?)
            }
            ("copyBufferAligned", 6) => {
                let unit = value(5)?;
                let source = value(0)?.checked_add(scaled(2, unit)?)?;
                Self::copy(value(1)?.checked_add(scaled(3, unit)?)?, source, scaled(4, unit)?)
            }
            ("copyBufferRect" | "copyBufferRectAligned", 5) => {
                let unit = element(4, 3)?;
                let lane = |index, lane| element(index, lane)?.checked_mul(unit);
                let region = |pointer, index| {
                    let start = value(pointer)?.checked_add(lane(index, 2)?)?;
                    Some(Region { start, row_pitch: lane(index, 0)?, slice_pitch: lane(index, 1)? })
                };
                let size = [lane(4, 0)?, element(4, 1)?, element(4, 2)?];
                Self { destination: region(1, 3)?, source: Source::Memory(region(0, 2)?), size }
            }
            ("fillBufferAligned", 6 | 7) => {
                Self::fill(value(0)?, value(4)?, value(1)?, scaled(2, value(3)?)?)
            }
            ("fillBufferAligned", 10) => {
                let (buffer, unit) = typed_buffer(5)?;
                let start = buffer.checked_add(scaled(7, unit)?)?;
                Self::fill(start, value(8)?, value(5)?, scaled(6, unit)?)
            }
            ("fillBufferAligned2D", 10) => {
                let (buffer, unit) = typed_buffer(4)?;
                let start = buffer.checked_add(scaled(6, unit)?)?;
                Self {
                    destination: Region { start, row_pitch: scaled(9, unit)?, slice_pitch: 0 },
                    source: Source::Pattern { address: value(4)?, bytes: scaled(5, unit)? },
                    size: [scaled(7, unit)?, value(8)?, 1],
                }
            }
            _ => return None,
        })
    }
}
