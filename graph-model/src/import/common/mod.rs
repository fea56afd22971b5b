//! The records that the collectors of HIP and CUDA both write.

pub mod callers;
pub mod devices;
pub mod execs;
pub mod packets;

/// The collector whose logs hold CUDA's. All others are HIP's.
pub const CUDA_COLLECTOR: &str = "cuda";
