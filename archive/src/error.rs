//! What can be wrong with an archive.

use crate::VERSION;
use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct Error {
    pub path: PathBuf,
    pub problem: Problem,
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("no recording is here: expected events.bin, or pid-* folders that hold it")]
    NoRecording,
    #[error("this is not a dagprof archive")]
    Foreign,
    #[error("this is an archive of AMD's own recorder, which only AMD's hrr-playback reads")]
    Upstream,
    #[error("another recorder has written here; name another folder")]
    Occupied,
    #[error(
        "its format has version {0}, and this dagprof reads version {VERSION}: use a newer one"
    )]
    Version(u32),
    #[error("event {event}, at byte {offset}, is damaged: {cause}")]
    Damaged { event: u64, offset: u64, cause: &'static str },
    #[error("{what} claims {length} bytes, and the limit is {limit}")]
    TooLong { what: &'static str, length: u64, limit: u64 },
    #[error("this blob is missing")]
    MissingBlob,
    #[error("this blob is damaged: its content does not match its name")]
    DamagedBlob,
    #[error("this is a link or a special file, which an archive never holds")]
    NotPlain,
    #[error("it is still being recorded")]
    InUse,
}

pub(crate) trait At<T> {
    fn at(self, path: &Path) -> Result<T, Error>;
}

impl<T, P: Into<Problem>> At<T> for Result<T, P> {
    fn at(self, path: &Path) -> Result<T, Error> {
        self.map_err(|problem| Error { path: path.into(), problem: problem.into() })
    }
}
