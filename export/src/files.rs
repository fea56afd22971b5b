//! The output files of one process.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

/// Of one write. Smaller ones cost more in the kernel, and larger ones in the cache.
pub const BUFFER_BYTES: usize = 1 << 18;

#[derive(Clone)]
pub struct Files {
    pub folder: PathBuf,
    pub name: PathBuf,
    pub written: Vec<PathBuf>,
}

fn naming(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

impl Files {
    pub fn new(folder: &Path, name: &Path) -> Self {
        Self { folder: folder.into(), name: name.into(), written: Vec::new() }
    }

    fn path(&self, ending: &str) -> PathBuf {
        let mut name = self.name.clone().into_os_string();
        name.extend(["_".as_ref(), std::ffi::OsStr::new(ending)]);
        self.folder.join(name)
    }

    /// The name may bring folders of its own.
    fn innermost_folder(&self) -> io::Result<PathBuf> {
        let folder = self.path("").with_file_name(".");
        fs::create_dir_all(folder.components().as_path())
            .map_err(naming(folder.components().as_path()))?;
        Ok(folder)
    }

    /// A file that disappears unless it is published.
    pub fn draft(&self) -> io::Result<NamedTempFile> {
        let folder = self.innermost_folder()?;
        tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(&folder)
            .map_err(naming(&folder))
    }

    /// Beside the output, since the system's temporary folder may be in memory.
    pub fn scratch(&self) -> io::Result<File> {
        let folder = self.innermost_folder()?;
        tempfile::tempfile_in(&folder).map_err(naming(&folder))
    }

    pub fn publish(&mut self, draft: NamedTempFile, ending: &str) -> io::Result<()> {
        self.persist(draft, self.path(ending))
    }

    /// Into a subfolder that other processes share, under a name without folders of its own.
    pub fn publish_in(
        &mut self,
        draft: NamedTempFile,
        subfolder: &str,
        extension: &str,
    ) -> io::Result<()> {
        let folder = self.folder.join(subfolder);
        fs::create_dir_all(&folder).map_err(naming(&folder))?;
        self.persist(
            draft,
            folder.join(format!("{}.{extension}", self.name.to_string_lossy().replace('/', "-"))),
        )
    }

    fn persist(&mut self, draft: NamedTempFile, path: PathBuf) -> io::Result<()> {
        draft.persist(&path).map_err(|failure| naming(&path)(failure.error))?;
        self.written.push(path);
        Ok(())
    }
}
