//! Tests that need no GPU runtime: they read stored or made-up logs.

mod command;
mod outputs;
mod pinned;
