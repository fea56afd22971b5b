//! Finds which kernel a descriptor in device memory belongs to.

use object::LittleEndian as LE;
use object::elf::{self, FileHeader64, Sym64};
use object::read::elf::{Dyn, FileHeader, ProgramHeader};
use std::ffi::CStr;
use std::ops::Range;

const PAGE: u64 = 4096;

/// # Safety
/// `buffer` is readable.
pub unsafe fn kernel_at(descriptor: u64, buffer: Range<u64>) -> Option<code_object::Kernel> {
    // SAFETY: the caller's promise.
    let from = |start: u64| unsafe {
        std::slice::from_raw_parts(start as *const u8, (buffer.end - start) as usize)
    };
    // A loaded code object starts with its ELF header, on a page of its own.
    let pages = (buffer.start.div_ceil(PAGE)..=descriptor / PAGE).rev().map(|page| page * PAGE);
    let base = pages.into_iter().find(|&page| from(page).starts_with(&elf::ELFMAG))?;
    let name = symbol_at(from(base), descriptor - base)?.strip_suffix(".kd")?;
    code_object::kernels(from(base)).ok()?.into_iter().find(|kernel| kernel.name == name)
}

/// Section headers are not loaded, so this goes by the dynamic segment.
fn symbol_at(image: &[u8], offset: u64) -> Option<&str> {
    let segments = FileHeader64::<LE>::parse(image).ok()?.program_headers(LE, image).ok()?;
    let dynamic = segments.iter().find(|segment| segment.p_type(LE) == elf::PT_DYNAMIC)?;
    let bytes = image.get(dynamic.p_vaddr(LE) as usize..)?.get(..dynamic.p_memsz(LE) as usize)?;
    let entries = object::pod::slice_from_all_bytes::<elf::Dyn64<LE>>(bytes).ok()?;
    let table =
        |tag| image.get(entries.iter().find(|entry| entry.d_tag(LE) == tag)?.d_val(LE) as usize..);
    let count = u32::from_le_bytes(*table(elf::DT_HASH)?.get(4..)?.first_chunk()?);
    let (symbols, _) =
        object::pod::slice_from_bytes::<Sym64<LE>>(table(elf::DT_SYMTAB)?, count as usize).ok()?;
    let symbol = symbols.iter().find(|symbol| symbol.st_value.get(LE) == offset)?;
    let name = table(elf::DT_STRTAB)?.get(symbol.st_name.get(LE) as usize..)?;
    CStr::from_bytes_until_nul(name).ok()?.to_str().ok()
}
