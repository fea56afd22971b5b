//! A library under its earlier package name, so that a Git dependency on that name keeps working.
//! New programs depend on the package with `dagprof-` before its name.

pub use renamed::*;
