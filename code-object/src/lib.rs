//! Reads AMD GPU code objects: each kernel's arguments and resources, and what the arguments of
//! HIP's blit kernels mean.
#![forbid(unsafe_code)]

mod blit;
mod descriptor;
mod image;
mod metadata;

pub use blit::{Blit, Operation, Region, Source};
pub use descriptor::{Descriptor, Registers};
pub use image::{code_objects, for_processors, image_length};
pub use metadata::{Argument, Error, Kernel, kernels};
