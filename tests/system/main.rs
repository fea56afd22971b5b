//! Real programs under the real runtimes, with only the GPU simulated.

mod command;
mod endings;
mod harness;
mod hip_graphs;
mod simulator;
mod sycl_graphs;
mod truth;
