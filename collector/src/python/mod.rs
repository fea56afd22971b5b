//! PyTorch's modules and operators, and what the `dagprof` package tells. Nothing is imported into the program.

mod annotations;
mod labels;
mod libtorch;
mod modules;
mod pytorch;

use crate::cpython::{frames, interpreter};

pub use annotations::annotate;
pub use labels::{Labels, of_new_node as labels_of_new_node};
pub use pytorch::{attach_once as attach_to_pytorch, set_capturing};
