//! Reads AMD GPU code objects: each kernel's arguments and resources, and what the arguments of
//! HIP's blit kernels mean.
#![forbid(unsafe_code)]

mod blit;
mod metadata;

pub use blit::{Blit, Operation, Region, Source};
pub use metadata::{Argument, Error, Kernel, kernels};
