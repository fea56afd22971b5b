//! What the fields of a `Signature` mean.

/// An interface whose calls exports list under a name of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Api {
    HipCompiler = 1,
    HsaCore,
    HsaAmd,
    HsaImage,
    HsaFinalizer,
    Rccl,
}

impl Api {
    pub const ALL: &[Self] = &[
        Self::HipCompiler,
        Self::HsaCore,
        Self::HsaAmd,
        Self::HsaImage,
        Self::HsaFinalizer,
        Self::Rccl,
    ];

    /// As rocprofv3 has it.
    pub fn name(self) -> &'static str {
        match self {
            Self::HipCompiler => "HIP_COMPILER_API",
            Self::HsaCore => "HSA_CORE_API",
            Self::HsaAmd => "HSA_AMD_EXT_API",
            Self::HsaImage => "HSA_IMAGE_EXT_API",
            Self::HsaFinalizer => "HSA_FINALIZE_EXT_API",
            Self::Rccl => "RCCL_API",
        }
    }
}

/// How to read an argument's bytes.
pub mod form {
    pub const BYTES: u8 = 0;
    pub const ADDRESS: u8 = 1;
    pub const UNSIGNED: u8 = 2;
    pub const SIGNED: u8 = 3;
    pub const FLOAT: u8 = 4;
    pub const TEXT: u8 = 5;
    /// Three unsigned numbers of equal size.
    pub const DIMENSIONS: u8 = 6;
}
