//! The slots through which a loaded file calls the functions of other files.

use crate::guards::lock;
use crate::loaded::{segments, visit_until};
use crate::pointers::{c_bytes, c_slice};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

const PAGE: usize = 4096;
const DT_PLTRELSZ: usize = 2;
const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_RELA: usize = 7;
const DT_RELASZ: usize = 8;
const DT_JMPREL: usize = 23;
const GLOB_DAT: u32 = 6;
const JUMP_SLOT: u32 = 7;

#[repr(C)]
struct Relocation {
    offset: usize,
    kind: u32,
    symbol: u32,
    addend: isize,
}

pub struct Import {
    pub name: Box<[u8]>,
    slot: usize,
    is_read_only: bool,
}

/// Those of the loaded file that has these addresses, if their name is wanted.
pub fn imports(file: &Range<usize>, is_wanted: impl Fn(&[u8]) -> bool) -> Vec<Import> {
    let mut imports = Vec::new();
    visit_until(|info| {
        let mut dynamic = segments(info, libc::PT_DYNAMIC);
        let Some(dynamic) = dynamic.find(|range| file.contains(&range.start)) else {
            return false;
        };
        let bias = info.dlpi_addr as usize;
        // SAFETY: the segment is mapped, and is made of pairs of a tag and a value.
        let entries = unsafe { c_slice(dynamic.start as *const [usize; 2], dynamic.len() / 16) };
        let entries = entries.iter().take_while(|[tag, _]| *tag != 0);
        let value =
            |wanted| entries.clone().find(|[tag, _]| *tag == wanted).map_or(0, |entry| entry[1]);
        // The loader has added the bias already, unless the segment is read-only.
        let address =
            |tag| if (1..bias).contains(&value(tag)) { value(tag) + bias } else { value(tag) };
        let read_only = segments(info, libc::PT_GNU_RELRO).next().unwrap_or(0..0);
        let read_only = read_only.start & !(PAGE - 1)..read_only.end & !(PAGE - 1);
        for (table, size) in [(DT_RELA, DT_RELASZ), (DT_JMPREL, DT_PLTRELSZ)] {
            let count = value(size) / size_of::<Relocation>();
            // SAFETY: the dynamic segment says where the table is, and how long.
            let relocations = unsafe { c_slice(address(table) as *const Relocation, count) };
            for relocation in relocations
                .iter()
                .filter(|relocation| matches!(relocation.kind, GLOB_DAT | JUMP_SLOT))
            {
                // SAFETY: a relocation names one of the object's symbols, and that one of its strings.
                let name = unsafe {
                    let symbol = (address(DT_SYMTAB) as *const libc::Elf64_Sym)
                        .add(relocation.symbol as usize);
                    c_bytes((address(DT_STRTAB) + (*symbol).st_name as usize) as *const _)
                };
                if is_wanted(name) {
                    let slot = bias + relocation.offset;
                    imports.push(Import {
                        name: name.into(),
                        slot,
                        is_read_only: read_only.contains(&slot),
                    });
                }
            }
        }
        true
    });
    imports
}

impl Import {
    /// Where its calls go now.
    ///
    /// # Safety
    /// The file is still loaded.
    pub unsafe fn target(&self) -> usize {
        // SAFETY: the slot is an aligned entry of that file's offset table.
        unsafe { AtomicUsize::from_ptr(self.slot as *mut usize).load(Ordering::Relaxed) }
    }

    /// # Safety
    /// The file is relocated and still loaded, and `stub` can stand in for the function.
    pub unsafe fn point_at(&self, stub: usize) {
        static CHANGING_PROTECTION: std::sync::Mutex<()> = std::sync::Mutex::new(());
        let _one_at_a_time = lock(&CHANGING_PROTECTION);
        let page = (self.slot & !(PAGE - 1)) as *mut _;
        // SAFETY: the slot is an aligned entry of a loaded object's offset table, which holds a
        // function's address and nothing else. Its page gets its protection back.
        unsafe {
            if !self.is_read_only
                || libc::mprotect(page, PAGE, libc::PROT_READ | libc::PROT_WRITE) == 0
            {
                AtomicUsize::from_ptr(self.slot as *mut usize).store(stub, Ordering::Relaxed);
            }
            if self.is_read_only {
                libc::mprotect(page, PAGE, libc::PROT_READ);
            }
        }
    }
}
