//! `dagprof replay`, under the name of AMD's tool.

fn main() -> std::process::ExitCode {
    playback::main(std::env::args_os())
}
