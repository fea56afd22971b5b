//! Stands between the program and every function of HIP and ROCTx.
//!
//! A call enters a stub (`table`), is routed to the library that its caller meant (`scope`), and
//! passes a typed wrapper that shows it to `observe`, and to the recorder,
//! before and after the real function.

mod call;
mod coverage;
mod dlsym;
mod edit;
mod loader;
mod observe;
pub mod query;
mod rebind;
mod route;
mod scope;
mod table;
pub mod transfer;

pub use call::{Call, Context, current_context, submitting_context};
pub use edit::{Edit, child_of, edit_of};
pub use query::ask;
pub use scope::Scope;
pub use table::{Arguments, Function, signature};
