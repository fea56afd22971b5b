//! Python's stacks and PyTorch's modules and operators. Nothing is imported into the program.

mod annotations;
pub(crate) mod frames;
pub(crate) mod interpreter;
mod labels;
mod libtorch;
mod modules;
mod pytorch;

pub use annotations::annotate;
pub use labels::{Labels, of_new_node as labels_of_new_node};
pub use pytorch::{attach_once as attach_to_pytorch, set_capturing};
