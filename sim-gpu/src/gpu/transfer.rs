//! Copies and fills, for blit kernels and DMA engines alike.

use super::kernels::number_in;
use code_object::{Blit, Source};
use std::ptr;
use std::sync::LazyLock;

const SET_UP_NS: u64 = 2000;
static BYTES_PER_NS: LazyLock<u64> =
    LazyLock::new(|| number_in("SIM_GPU_BYTES_PER_NS").unwrap_or(50).max(1));

/// Returns the simulated duration.
///
/// # Safety
/// The memory that `blit` names is valid.
pub unsafe fn perform(blit: &Blit) -> u64 {
    let [width, height, depth] = blit.size;
    for corner in (0..depth).flat_map(|slice| (0..height).map(move |row| [0, row, slice])) {
        let row = blit.destination.at(corner) as *mut u8;
        // SAFETY: the caller's promise.
        unsafe {
            match blit.source {
                Source::Memory(source) => {
                    ptr::copy(source.at(corner) as *const u8, row, width as usize)
                }
                Source::Pattern { address, bytes } => {
                    let pattern = std::slice::from_raw_parts(address as *const u8, bytes as usize);
                    for piece in std::slice::from_raw_parts_mut(row, width as usize)
                        .chunks_mut(pattern.len())
                    {
                        piece.copy_from_slice(&pattern[..piece.len()]);
                    }
                }
            }
        }
    }
    SET_UP_NS + width * height * depth / *BYTES_PER_NS
}
