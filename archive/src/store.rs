//! Blobs and code objects: files that are named by the hash of their content.

use crate::error::At;
use crate::{Blob, Error, Piece, Problem, folder};
use std::io::{self, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use twox_hash::XxHash3_128;

/// Memory is stored in pieces of at most this size, so that it is read and compared in them too.
pub const PIECE_BYTES: usize = 4 << 20;
const MAX_IMAGE_BYTES: u64 = 4 << 30;
const MAX_INLINE_BYTES: usize = 256;
const SAMPLE_BYTES: usize = 16 << 10;

const BLOBS: &str = "blobs";
const IMAGES: &str = "code_objects";
const DRAFT: &str = "compressing";
const RAW: u8 = 0;
const LZ4: u8 = 1;

pub struct Store {
    folder: PathBuf,
    /// What a blob's file holds.
    packed: Vec<u8>,
}

impl Blob {
    fn of(bytes: &[u8]) -> Self {
        Self { hash: XxHash3_128::oneshot(bytes), length: bytes.len() as u64 }
    }
}

impl Store {
    pub fn open(folder: &Path) -> Result<Self, Error> {
        // A copying tool may have left out an empty folder.
        for path in [BLOBS, IMAGES].map(|name| folder.join(name)) {
            if path.symlink_metadata().is_ok_and(|found| !found.is_dir()) {
                return Err(Problem::NotPlain).at(&path);
            }
        }
        Ok(Self { folder: folder.into(), packed: Vec::new() })
    }

    pub(crate) fn create(folder: &Path) -> Result<Self, Error> {
        for name in [BLOBS, IMAGES] {
            folder::private_folder().create(folder.join(name)).at(folder)?;
        }
        Self::open(folder)
    }

    pub fn blob_count(&self) -> u64 {
        self.folder.join(BLOBS).read_dir().map_or(0, |entries| entries.count() as u64)
    }

    fn blob_path(&self, blob: Blob) -> PathBuf {
        self.folder.join(format!("{BLOBS}/{:032x}.blob", blob.hash))
    }

    fn image_path(&self, blob: Blob) -> PathBuf {
        self.folder.join(format!("{IMAGES}/{:032x}.hsaco", blob.hash))
    }

    /// Also gives the blob if it is new, and so has yet to be [compressed](Self::compress).
    pub(crate) fn put_plain_piece(
        &self,
        bytes: &[u8],
        size_limit: u64,
    ) -> Result<(Piece, Option<Blob>), Error> {
        if bytes.len() <= MAX_INLINE_BYTES {
            return Ok((Piece::Inline(bytes.into()), None));
        }
        let blob = Blob::of(bytes);
        let path = self.blob_path(blob);
        let is_new = !path.exists();
        if is_new {
            write_new(&path, &[&[RAW], bytes], size_limit)?;
        }
        Ok((Piece::Stored(blob), is_new.then_some(blob)))
    }

    /// Replaces a plain blob in one step, if that makes it smaller.
    pub fn compress(&mut self, blob: Blob) -> Result<(), Error> {
        let (path, packed) = (self.blob_path(blob), &mut self.packed);
        let file = open_blob(&path, blob, PIECE_BYTES as u64).at(&path)?;
        let mut bytes = Vec::new();
        let mut is_worth_it = false;
        for start in (0..blob.length).step_by(PIECE_BYTES / 4) {
            bytes.resize(SAMPLE_BYTES.min((blob.length - start) as usize), 0);
            file.read_exact_at(&mut bytes, 1 + start).at(&path)?;
            // Measured data and weights hardly shrink, and trying takes longer than writing them.
            is_worth_it |= compress(&bytes, packed) < bytes.len() * 3 / 4;
        }
        if !is_worth_it {
            return Ok(());
        }
        bytes.resize(blob.length as usize, 0);
        file.read_exact_at(&mut bytes, 1).at(&path)?;
        let (length, draft) = (compress(&bytes, packed), self.folder.join(DRAFT));
        if length >= bytes.len() {
            return Ok(());
        }
        write_new(&draft, &[&[LZ4], &packed[..length]], u64::MAX)
            .and_then(|()| std::fs::rename(&draft, &path).at(&path))
            .inspect_err(|_| drop(std::fs::remove_file(&draft)))
    }

    /// Stored as it is, so that other tools can disassemble it.
    pub(crate) fn put_image(&self, bytes: &[u8], size_limit: u64) -> Result<Blob, Error> {
        let blob = Blob::of(bytes);
        let path = self.image_path(blob);
        if !path.exists() {
            write_new(&path, &[bytes], size_limit)?;
        }
        Ok(blob)
    }

    /// Puts the piece's bytes in place of what `bytes` holds.
    pub fn read_piece(&mut self, piece: &Piece, bytes: &mut Vec<u8>) -> Result<(), Error> {
        bytes.clear();
        let blob = match piece {
            Piece::Stored(blob) => *blob,
            Piece::Inline(inline) => {
                bytes.extend(inline);
                return Ok(());
            }
        };
        let path = self.blob_path(blob);
        let file = open_blob(&path, blob, PIECE_BYTES as u64).at(&path)?;
        self.packed.clear();
        file.take(blob.length + 2).read_to_end(&mut self.packed).at(&path)?;
        match self.packed.split_first() {
            Some((&RAW, raw)) => bytes.extend(raw),
            Some((&LZ4, packed)) => {
                bytes.resize(blob.length as usize, 0);
                let length = lz4_flex::block::decompress_into(packed, bytes).unwrap_or(0);
                bytes.truncate(length);
            }
            _ => {}
        }
        if Blob::of(bytes) == blob { Ok(()) } else { Err(Problem::DamagedBlob).at(&path) }
    }

    pub fn read_image(&self, blob: Blob) -> Result<Vec<u8>, Error> {
        let (path, mut bytes) = (self.image_path(blob), Vec::new());
        let file = open_blob(&path, blob, MAX_IMAGE_BYTES).at(&path)?;
        if file.metadata().at(&path)?.len() == blob.length {
            file.take(blob.length).read_to_end(&mut bytes).at(&path)?;
        }
        if Blob::of(&bytes) == blob { Ok(bytes) } else { Err(Problem::DamagedBlob).at(&path) }
    }

    /// Checks what can be checked without reading it.
    pub fn has_piece(&self, piece: &Piece) -> Result<(), Error> {
        let &Piece::Stored(blob) = piece else { return Ok(()) };
        let path = self.blob_path(blob);
        open_blob(&path, blob, PIECE_BYTES as u64).map(drop).at(&path)
    }

    pub fn has_image(&self, blob: Blob) -> Result<(), Error> {
        let path = self.image_path(blob);
        open_blob(&path, blob, MAX_IMAGE_BYTES).map(drop).at(&path)
    }
}

fn open_blob(path: &Path, blob: Blob, limit: u64) -> Result<std::fs::File, Problem> {
    if blob.length > limit {
        return Err(Problem::TooLong { what: "a blob", length: blob.length, limit });
    }
    folder::open_plain(path, false).map_err(|problem| match problem {
        Problem::Io(error) if error.kind() == io::ErrorKind::NotFound => Problem::MissingBlob,
        other => other,
    })
}

fn write_new(path: &Path, parts: &[&[u8]], size_limit: u64) -> Result<(), Error> {
    if parts.iter().map(|part| part.len() as u64).sum::<u64>() > size_limit {
        return Err(io::Error::from(io::ErrorKind::FileTooLarge)).at(path);
    }
    let mut file = folder::create_private(path).at(path)?;
    parts.iter().try_for_each(|part| file.write_all(part)).at(path)
}

/// The length of what it leaves at the start of `packed`.
fn compress(bytes: &[u8], packed: &mut Vec<u8>) -> usize {
    let room = lz4_flex::block::get_maximum_output_size(bytes.len());
    packed.resize(room.max(packed.len()), 0);
    lz4_flex::block::compress_into(bytes, packed).unwrap_or(usize::MAX)
}
