//! Real programs under the real runtimes, with only the GPU simulated.

mod archives;
mod callers;
mod command;
mod contract;
mod diffs;
mod endings;
mod exported;
mod flags;
mod googletest;
mod harness;
mod hip_graphs;
mod jobs;
mod markers;
mod openmp;
mod pages;
mod perfetto;
mod questions;
mod random_graphs;
mod replays;
mod simulator;
mod sycl_graphs;
mod sycl_on_gpu;
mod trace_processor;
mod truth;
