//! Stands between the program and every function of HIP and ROCTx.
//!
//! A call enters a stub, is routed to the library that its caller meant (`route`), and passes a
//! typed wrapper that shows it to `observe` and to the recorder, before and after the real function.

mod coverage;
mod dlsym;
mod interception;
mod observe;
mod rebind;
mod route;
mod wrappers;
