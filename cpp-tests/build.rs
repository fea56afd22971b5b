fn main() {
    cxx_build::bridge("src/bridge.rs").std("c++17").compile("bridge");
    println!("cargo::rerun-if-changed=src/bridge.rs");
}
