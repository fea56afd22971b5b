//! HIP's kernels that copy to and from arrays. An image lies here row after row, whatever its tiling.

use code_object::{Blit, Kernel, Region, Source};

/// Where the box at `corner` lies in an image, and the bytes of one element.
///
/// # Safety
/// `descriptor` leads to an image's.
unsafe fn locate(descriptor: u64, [x, y, z]: [u64; 3]) -> Option<(Region, u64)> {
    // SAFETY: the caller's promise.
    let [low, high, sizes] = unsafe { (descriptor as *const [u32; 3]).read() }.map(u64::from);
    let element = match high >> 20 & 63 {
        1 => 1,
        2 | 3 => 2,
        4 | 5 | 10 => 4,
        11 | 12 => 8,
        14 => 16,
        _ => return None,
    };
    let row_pitch = ((sizes & 0x3fff) + 1) * element;
    let slice_pitch = ((sizes >> 14 & 0x3fff) + 1) * row_pitch;
    let whole = Region { start: (high & 0xff) << 40 | low << 8, row_pitch, slice_pitch };
    Some((Region { start: whole.at([x * element, y, z]), ..whole }, element))
}

/// # Safety
/// `kernarg` are the arguments of a dispatch of `kernel`.
pub unsafe fn decode(kernel: &Kernel, kernarg: &[u8]) -> Option<Blit> {
    let lane = |index: usize, bytes: usize, lane: usize| {
        let start = kernel.arguments.get(index)?.offset as usize + bytes * lane;
        Some(
            kernarg
                .get(start..start + bytes)?
                .iter()
                .rfold(0, |high, &low| high << 8 | u64::from(low)),
        )
    };
    let three = |index| Some([lane(index, 4, 0)?, lane(index, 4, 1)?, lane(index, 4, 2)?]);
    // SAFETY: the caller's promise.
    let image = |index, corner| unsafe { locate(lane(index, 8, 0)?, three(corner)?) };
    // Its origin counts channels, and its pitches count elements. The last two arguments give both.
    let buffer = |index, origin, element: u64| {
        let [format, pitches] = [2, 1].map(|back| kernel.arguments.len() - back);
        let start = lane(index, 8, 0)? + lane(origin, 8, 0)? * lane(format, 4, 1)?.min(4);
        Some(Region {
            start,
            row_pitch: lane(pitches, 8, 0)? * element,
            slice_pitch: lane(pitches, 8, 1)? * element,
        })
    };
    let (destination, source, element, size) =
        match (kernel.name.strip_prefix("__amd_rocclr_")?, kernel.arguments.len()) {
            ("copyBufferToImage", 7) => {
                let (to, element) = image(1, 3)?;
                (to, buffer(0, 2, element)?, element, three(4)?)
            }
            ("copyImageToBuffer", 9) => {
                let (from, element) = image(0, 4)?;
                (buffer(1, 5, element)?, from, element, three(6)?)
            }
            ("copyImage", 5) => {
                let (from, element) = image(0, 2)?;
                (image(1, 3)?.0, from, element, three(4)?)
            }
            _ => return None,
        };
    Some(Blit {
        destination,
        source: Source::Memory(source),
        size: [size[0] * element, size[1], size[2]],
    })
}
