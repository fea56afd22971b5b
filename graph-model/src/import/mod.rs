//! Importers, each of which turns one runtime's records into [events](crate::event). They know
//! nothing of each other, or of the builder. `CONTRIBUTING.md` says how to add one.

mod common;
mod context;
mod cuda;
mod hip;
mod openmp;
mod signatures;
mod sycl;

pub use context::{Context, Enclosing, Importer, digest};
pub use symbols::{Definitions, StackId};

/// Makes an importer for one pass over a process's logs.
pub type NewImporter = fn() -> Box<dyn Importer>;

/// A record is offered to each in turn, so the one with most records comes first.
pub const IMPORTERS: &[NewImporter] = &[
    || Box::<hip::Hip>::default(),
    || Box::<cuda::Cuda>::default(),
    || Box::<sycl::Sycl>::default(),
    || Box::<openmp::OpenMp>::default(),
];
