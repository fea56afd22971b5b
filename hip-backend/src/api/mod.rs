//! Stands between the program and every function of HIP, ROCTx and RCCL.
//!
//! A call enters a stub, is routed to the library that its caller meant (`route`), and passes a
//! typed wrapper that shows it to `observe` and to the recorder, before and after the real function.

mod coverage;
mod dlsym;
mod interception;
mod kokkos;
mod observe;
mod rccl;
mod rebind;
mod route;
mod wrappers;
