//! Reads the state of the CPython in this process.

pub mod frames;
pub mod interpreter;
