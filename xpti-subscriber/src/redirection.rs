//! Does for the files that are loaded what a preload would have done.

use collector::imports;
use collector::loaded::{self, visit_until};
use libloading::os::unix::{Library, RTLD_LAZY};
use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;

pub struct File {
    /// Empty for the program.
    pub path: Box<[u8]>,
    pub range: Range<usize>,
}

impl File {
    pub fn all() -> Vec<Self> {
        let mut files = Vec::new();
        visit_until(|info| {
            let range = loaded::extent(info).unwrap_or(0..0);
            files.push(Self { path: loaded::name(info).into(), range });
            false
        });
        files
    }

    /// The first whose name, without its folder, starts so.
    pub fn named(start: &[u8]) -> Option<Self> {
        let fits = |file: &Self| {
            file.path
                .rsplit(|&byte| byte == b'/')
                .next()
                .is_some_and(|name| name.starts_with(start))
        };
        Self::all().into_iter().find(fits)
    }

    /// While it is open, a file is relocated and stays mapped.
    pub fn open(&self) -> Option<Library> {
        let path = Some(OsStr::from_bytes(&self.path)).filter(|path| !path.is_empty());
        // SAFETY: RTLD_NOLOAD runs none of the file's code.
        unsafe { Library::open(path, RTLD_LAZY | libc::RTLD_NOLOAD) }.ok()
    }
}

/// Makes each file but this one and `spared` call `target(name)`, where that is some, in place of its import.
///
/// # Safety
/// Each target can stand in for the function of that name, and is never unloaded.
pub unsafe fn redirect(
    spared: &File,
    is_wanted: impl Fn(&[u8]) -> bool,
    target: impl Fn(&[u8]) -> Option<usize>,
) {
    let own = File::all as *const () as usize;
    for file in
        File::all().iter().filter(|file| file.range != spared.range && !file.range.contains(&own))
    {
        let Some(_open) = file.open() else { continue };
        for import in imports(&file.range, &is_wanted) {
            // SAFETY: the file is open, and the rest is the caller's promise.
            target(&import.name).inspect(|&address| unsafe { import.point_at(address) });
        }
    }
}
