//! What the collector's parts share: HIP's functions, the call and the launch that a thread is in,
//! and the kernels that are loaded.

mod call;
pub mod captures;
pub mod context;
mod edit;
pub mod functions;
pub mod kernels;
pub mod launch;
pub mod loader;
pub mod query;
pub mod scope;
pub mod settings;
pub mod shapes;
pub mod submission;
pub mod transfer;

pub use call::Call;
pub use edit::{Edit, child_of, edit_of};
pub use functions::{Arguments, Function};
pub use query::{Live, ask};
pub use scope::Scope;
