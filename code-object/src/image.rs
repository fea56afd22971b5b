//! What HIP loads kernels from: one code object, or a bundle with one for each GPU.

use object::LittleEndian as LE;
use object::elf::{ELFMAG, FileHeader64};
use object::read::elf::{FileHeader, ProgramHeader};
use std::ops::Range;

const BUNDLE: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED_BUNDLE: &[u8] = b"CCOB";
const MAX_ENTRIES: u64 = 4096;

fn number<const N: usize>(bytes: &[u8], offset: usize) -> Option<usize> {
    let mut word = [0; 8];
    word[..N].copy_from_slice(bytes.get(offset..)?.get(..N)?);
    Some(usize::from_le_bytes(word))
}

/// Where a bundle's entries lie, and where their list ends.
fn entries<'a>(start: &impl Fn(usize) -> Option<&'a [u8]>) -> Option<(Vec<Range<usize>>, usize)> {
    let word = |offset: usize| number::<8>(start(offset.checked_add(8)?)?, offset);
    let count = word(BUNDLE.len()).filter(|&count| count as u64 <= MAX_ENTRIES)?;
    let (mut found, mut at) = (Vec::new(), BUNDLE.len() + 8);
    for _ in 0..count {
        let (offset, size, name_length) = (word(at)?, word(at + 8)?, word(at + 16)?);
        found.push(offset..offset.checked_add(size)?);
        at = (at + 24).checked_add(name_length)?;
    }
    Some((found, at))
}

/// HIP is given an image without its length. `start` gives as many of its first bytes as asked.
pub fn image_length<'a>(start: impl Fn(usize) -> Option<&'a [u8]>) -> Option<usize> {
    let head = start(BUNDLE.len())?;
    if head == BUNDLE {
        let (entries, end) = entries(&start)?;
        return Some(entries.iter().map(|entry| entry.end).fold(end, usize::max));
    }
    if head.starts_with(COMPRESSED_BUNDLE) {
        return match number::<2>(head, 4)? {
            2 => number::<4>(head, 8),
            3 => number::<8>(head, 8),
            _ => None,
        };
    }
    let header = FileHeader64::<LE>::parse(start(size_of::<FileHeader64<LE>>())?).ok()?;
    let table = |offset: u64, count: u16, size: u16| {
        (offset as usize).checked_add(usize::from(count) * usize::from(size))
    };
    let sections = table(header.e_shoff(LE), header.e_shnum.get(LE), header.e_shentsize(LE))?;
    let segments = table(header.e_phoff(LE), header.e_phnum.get(LE), header.e_phentsize(LE))?;
    let loaded = header.program_headers(LE, start(segments)?).ok()?;
    let ends = loaded
        .iter()
        .map(|segment| segment.p_offset(LE).saturating_add(segment.p_filesz(LE)) as usize);
    Some(ends.fold(sections.max(segments), usize::max))
}

/// A bundle without the code for other processors than these, such as `gfx90a`. `None` if it is no
/// plain bundle, or has no code of their own.
pub fn for_processors(image: &[u8], processors: &[String]) -> Option<Vec<u8>> {
    let (places, end) =
        image.starts_with(BUNDLE).then(|| entries(&|length| image.get(..length)))??;
    let (mut kept, mut at) = (Vec::new(), BUNDLE.len() + 8);
    for place in places {
        let name = image.get(at + 24..)?.get(..number::<8>(image, at + 16)?)?;
        at += 24 + name.len();
        let processor = str::from_utf8(name).ok()?.rsplit("--").next()?.split(':').next()?;
        if place.is_empty() || processors.iter().any(|own| own == processor) {
            kept.push((name, image.get(place)?));
        }
    }
    kept.iter().find(|(_, code)| !code.is_empty())?;
    let (mut list, mut bundle) = ([BUNDLE, &kept.len().to_le_bytes()].concat(), vec![0; end]);
    for (name, code) in kept {
        bundle.resize(bundle.len().next_multiple_of(4096), 0);
        list.extend(
            [bundle.len(), code.len(), name.len()].iter().flat_map(|own| own.to_le_bytes()),
        );
        list.extend(name);
        bundle.extend(code);
    }
    bundle[..list.len()].copy_from_slice(&list);
    Some(bundle)
}

/// Those of a compressed bundle are not found.
pub fn code_objects(image: &[u8]) -> Vec<&[u8]> {
    let bundled = image.starts_with(BUNDLE).then(|| entries(&|length| image.get(..length)));
    let parts = match bundled.flatten() {
        Some((entries, _)) => entries.into_iter().filter_map(|entry| image.get(entry)).collect(),
        None => vec![image],
    };
    parts.into_iter().filter(|part| part.starts_with(&ELFMAG)).collect()
}
