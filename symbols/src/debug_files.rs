//! Finds the file that holds the debug information of a program or library that ran.

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ReadCache};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

const SYSTEM_FOLDER: &str = "/usr/lib/debug";

/// A file as it was when the program ran.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Module {
    pub path: std::sync::Arc<str>,
    pub size: u64,
    pub modified_unix_ns: u64,
    /// Empty if it has none.
    pub build_id: Vec<u8>,
}

#[derive(Default)]
struct Facts {
    build_id: Vec<u8>,
    has_lines: bool,
    /// The name and the checksum of a file that `objcopy` split off.
    link: Option<(PathBuf, u32)>,
}

fn facts(path: &Path) -> Option<Facts> {
    // Opening a pipe would wait for a writer.
    let file = ReadCache::new(path.is_file().then(|| File::open(path).ok())??);
    let elf = ElfFile64::<Endianness, _>::parse(&file).ok()?;
    let link = elf.gnu_debuglink().ok()?;
    Some(Facts {
        build_id: elf.build_id().ok()?.unwrap_or_default().into(),
        has_lines: elf.has_debug_symbols(),
        link: link.map(|(name, checksum)| (OsStr::from_bytes(name).into(), checksum)),
    })
}

impl Module {
    /// A build id decides where there is one, since it survives copying and stripping.
    fn is_unchanged(&self, facts: &Facts) -> bool {
        let is_same = |file: fs::Metadata| {
            let seconds = (file.mtime() as u64).wrapping_mul(1_000_000_000);
            let modified = seconds.wrapping_add(file.mtime_nsec() as u64);
            (file.len(), modified) == (self.size, self.modified_unix_ns)
        };
        match self.build_id.is_empty() {
            true => fs::metadata(&*self.path).is_ok_and(is_same),
            false => facts.build_id == self.build_id,
        }
    }

    /// Looks where GDB does. `None` if the file is gone, or is no longer the one that ran.
    pub fn debug_file(&self) -> Option<PathBuf> {
        let path = Path::new(&*self.path);
        let own = facts(path).filter(|facts| self.is_unchanged(facts));
        if own.as_ref().is_some_and(|own| own.has_lines) {
            return Some(path.into());
        }
        let digits = String::from_iter(self.build_id.iter().map(|byte| format!("{byte:02x}")));
        let by_id = (digits.split_at_checked(2))
            .map(|(first, rest)| format!("{SYSTEM_FOLDER}/.build-id/{first}/{rest}.debug").into())
            .filter(|file: &PathBuf| facts(file).is_some_and(|found| self.is_unchanged(&found)));
        let by_link = || {
            let ((name, checksum), folder) = (own.as_ref()?.link.as_ref()?, path.parent()?);
            let system = Path::new(SYSTEM_FOLDER).join(folder.strip_prefix("/").ok()?);
            let mut files = [folder, &folder.join(".debug"), &system]
                .map(|folder| folder.join(name))
                .into_iter();
            files.find(|file| {
                file.is_file()
                    && fs::read(file).is_ok_and(|bytes| crc32fast::hash(&bytes) == *checksum)
            })
        };
        by_id.or_else(by_link).or(own.is_some().then(|| path.into()))
    }
}
