//! Stands between the program and every function of HIP and ROCTx.
//!
//! A call enters a stub (`table`), is routed to the library that its caller meant (`scope`), and
//! passes a typed wrapper that shows it to `observe` before and after the real function.

mod call;
mod dlsym;
mod loader;
mod observe;
mod rebind;
mod route;
mod scope;
mod table;

pub use call::{Call, Context, current_context, untraced};
pub use scope::Scope;
pub use table::{Arguments, Function, signature};
