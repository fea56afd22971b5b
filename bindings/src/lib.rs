//! Declarations of the runtimes' interfaces. `cargo xtask bindings` writes the modules from the
//! pinned headers, all but `hsa_later` and `replay`. Nothing here links a vendor library.
#![allow(nonstandard_style, clippy::all, clippy::undocumented_unsafe_blocks)]
#![allow(unsafe_op_in_unsafe_fn, unnecessary_transmutes)]

#[rustfmt::skip]
pub mod cuda;
#[rustfmt::skip]
pub mod hip;
#[rustfmt::skip]
mod hip_functions;
#[rustfmt::skip]
pub mod hip_replay;
#[rustfmt::skip]
pub mod hsa;
pub mod hsa_later;
#[rustfmt::skip]
pub mod ompt;
mod replay;
#[rustfmt::skip]
pub mod ur;
#[rustfmt::skip]
mod ur_functions;
#[rustfmt::skip]
pub mod xpti;

pub use replay::Replay;
