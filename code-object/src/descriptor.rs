//! A kernel's descriptor: the 64 bytes from which the GPU sets up each of its wavefronts.

#[derive(Clone, Copy, Debug)]
pub struct Descriptor([u8; Self::SIZE]);

/// The registers that a wavefront is given. They come in blocks, so these are at least the counts
/// in the kernel's metadata, which are those that it uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Registers {
    pub sgprs: u32,
    pub vgprs: u32,
    pub accumulation_vgprs: u32,
}

const ENTRY_OFFSET: usize = 16;
const COMPUTE_PGM_RSRC3: usize = 44;
const COMPUTE_PGM_RSRC1: usize = 48;
const CODE_PROPERTIES: usize = 56;

impl Descriptor {
    pub const SIZE: usize = 64;

    pub fn new(bytes: [u8; Self::SIZE]) -> Self {
        Self(bytes)
    }

    fn bytes<const N: usize>(&self, offset: usize) -> [u8; N] {
        std::array::from_fn(|index| self.0[offset + index])
    }

    fn bits(&self, offset: usize, first: u32, count: u32) -> u32 {
        u32::from_le_bytes(self.bytes(offset)) >> first & ((1 << count) - 1)
    }

    /// From the descriptor to the kernel's code.
    pub fn entry_offset(&self) -> i64 {
        i64::from_le_bytes(self.bytes(ENTRY_OFFSET))
    }

    /// As rocprofv3 reports them for this architecture, such as `gfx90a`.
    pub fn registers(&self, architecture: &str) -> Registers {
        let vgpr_blocks = self.bits(COMPUTE_PGM_RSRC1, 0, 6) + 1;
        // Here both kinds share one file, in which the accumulation registers come last.
        let is_unified =
            ["gfx90a", "gfx94", "gfx95"].iter().any(|name| architecture.starts_with(name));
        let (vgprs, accumulation_vgprs) = if is_unified {
            let vgprs = 4 * (self.bits(COMPUTE_PGM_RSRC3, 0, 6) + 1);
            (vgprs, (8 * vgpr_blocks).saturating_sub(vgprs))
        } else {
            let is_wave32 = self.bits(CODE_PROPERTIES, 10, 1) == 1;
            let vgprs = vgpr_blocks * if is_wave32 { 8 } else { 4 };
            (vgprs, if architecture == "gfx908" { vgprs } else { 0 })
        };
        let has_fixed_sgprs = architecture.starts_with("gfx1");
        let sgprs =
            if has_fixed_sgprs { 128 } else { 16 * (self.bits(COMPUTE_PGM_RSRC1, 6, 4) / 2 + 1) };
        Registers { sgprs, vgprs, accumulation_vgprs }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_architecture_has_its_own_blocks_of_registers() {
        let mut bytes = [0; Descriptor::SIZE];
        bytes[COMPUTE_PGM_RSRC1..][..4].copy_from_slice(&(9_u32 | 5 << 6 | 0xfc00).to_le_bytes());
        bytes[COMPUTE_PGM_RSRC3] = 12 | 0xc0;
        for (architecture, wave32, [sgprs, vgprs, accumulation_vgprs]) in [
            ("gfx906", 0, [48, 40, 0]),
            ("gfx908", 0, [48, 40, 40]),
            ("gfx90a", 0, [48, 52, 28]),
            ("gfx942", 0, [48, 52, 28]),
            ("gfx950", 0, [48, 52, 28]),
            ("gfx1030", 0, [128, 40, 0]),
            ("gfx1100", 1, [128, 80, 0]),
        ] {
            bytes[CODE_PROPERTIES + 1] = wave32 << 2;
            let expected = Registers { sgprs, vgprs, accumulation_vgprs };
            assert_eq!(Descriptor::new(bytes).registers(architecture), expected, "{architecture}");
        }
    }
}
