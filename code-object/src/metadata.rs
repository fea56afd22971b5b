//! The MessagePack note that describes a code object's kernels.

use object::elf::FileHeader64;
use object::read::elf::{FileHeader, ProgramHeader};
use serde::Deserialize;

const METADATA_NOTE: u32 = 32;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("not a 64-bit ELF file: {0}")]
    Elf(object::Error),
    #[error("its kernel metadata is unreadable: {0}")]
    Metadata(rmp_serde::decode::Error),
    #[error("an argument of {0} lies outside the kernel's argument segment")]
    Layout(String),
}

/// By hand, since a derived one makes the cause a source too, which would print it twice.
impl From<object::Error> for Error {
    fn from(cause: object::Error) -> Self {
        Self::Elf(cause)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Argument {
    pub offset: u32,
    pub size: u32,
    /// Any other may still hold one.
    pub is_pointer: bool,
}

#[derive(Clone, Debug)]
pub struct Kernel {
    /// The symbol of the kernel's descriptor, without `.kd`.
    pub name: String,
    /// Those that the caller passes. The runtime's hidden ones are left out.
    pub arguments: Vec<Argument>,
    pub kernarg_size: u32,
    pub kernarg_alignment: u32,
    pub group_segment_size: u32,
    pub private_segment_size: u32,
    pub sgprs: u32,
    pub vgprs: u32,
    pub accumulation_vgprs: u32,
}

impl Kernel {
    /// The bytes of the argument segment that hold the caller's arguments.
    pub fn explicit_size(&self) -> usize {
        let ends = self.arguments.iter().map(|argument| argument.offset + argument.size);
        ends.max().unwrap_or(0) as usize
    }
}

#[derive(Deserialize)]
struct Note {
    #[serde(rename = "amdhsa.kernels", default)]
    kernels: Vec<NoteKernel>,
}

#[derive(Deserialize)]
struct NoteKernel {
    #[serde(rename = ".symbol")]
    symbol: String,
    #[serde(rename = ".args", default)]
    arguments: Vec<NoteArgument>,
    #[serde(rename = ".kernarg_segment_size")]
    kernarg_size: u32,
    #[serde(rename = ".kernarg_segment_align")]
    kernarg_alignment: u32,
    #[serde(rename = ".group_segment_fixed_size")]
    group_segment_size: u32,
    #[serde(rename = ".private_segment_fixed_size")]
    private_segment_size: u32,
    #[serde(rename = ".sgpr_count", default)]
    sgprs: u32,
    #[serde(rename = ".vgpr_count", default)]
    vgprs: u32,
    #[serde(rename = ".agpr_count", default)]
    accumulation_vgprs: u32,
}

#[derive(Deserialize)]
struct NoteArgument {
    #[serde(rename = ".offset")]
    offset: u32,
    #[serde(rename = ".size")]
    size: u32,
    #[serde(rename = ".value_kind")]
    value_kind: String,
}

impl TryFrom<NoteKernel> for Kernel {
    type Error = Error;

    fn try_from(note: NoteKernel) -> Result<Self, Error> {
        let name = note.symbol.strip_suffix(".kd").unwrap_or(&note.symbol).to_owned();
        let arguments: Vec<_> = (note.arguments.iter())
            .filter(|argument| !argument.value_kind.starts_with("hidden_"))
            .map(|argument| Argument {
                offset: argument.offset,
                size: argument.size,
                is_pointer: argument.value_kind == "global_buffer",
            })
            .collect();
        let end = |argument: &Argument| u64::from(argument.offset) + u64::from(argument.size);
        if arguments.iter().any(|argument| end(argument) > note.kernarg_size.into()) {
            return Err(Error::Layout(name));
        }
        Ok(Self {
            name,
            arguments,
            kernarg_size: note.kernarg_size,
            kernarg_alignment: note.kernarg_alignment,
            group_segment_size: note.group_segment_size,
            private_segment_size: note.private_segment_size,
            sgprs: note.sgprs,
            vgprs: note.vgprs,
            accumulation_vgprs: note.accumulation_vgprs,
        })
    }
}

/// The kernels of a code object. A loaded image serves too, since it starts as the file does.
pub fn kernels(code_object: &[u8]) -> Result<Vec<Kernel>, Error> {
    let header = FileHeader64::<object::LittleEndian>::parse(code_object)?;
    let endian = header.endian()?;
    let mut kernels = Vec::new();
    for segment in header.program_headers(endian, code_object)? {
        let Some(mut notes) = segment.notes(endian, code_object)? else { continue };
        while let Some(note) = notes.next()? {
            if note.name() == b"AMDGPU" && note.n_type(endian).0 == METADATA_NOTE {
                for kernel in
                    rmp_serde::from_slice::<Note>(note.desc()).map_err(Error::Metadata)?.kernels
                {
                    kernels.push(kernel.try_into()?);
                }
            }
        }
    }
    Ok(kernels)
}
