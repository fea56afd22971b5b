//! The build script of each collector.

fn main() {
    // Exit, fork and thread handlers point into the library, so `dlclose` must leave it loaded.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=../collector/link.rs");
}
