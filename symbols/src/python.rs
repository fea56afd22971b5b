//! Which of Python's frames is the user's own.

use trace_log::labels::is_generated;

/// Whether the file belongs to Python itself, or to a package that was installed.
pub fn is_installed(path: &str) -> bool {
    ["/site-packages/", "/dist-packages/", "/lib/python3.", "/lib64/python3."]
        .iter()
        .any(|own| path.contains(own))
}

/// Lower is nearer to the user. Where the program is itself a package, as a server is, its code
/// comes before that of PyTorch and Python.
fn distance(file: &str) -> u8 {
    let package = file.split_once("-packages/").and_then(|(_, inside)| inside.split('/').next());
    let is_launcher = file.rsplit('/').nth(1) == Some("bin") && !file.ends_with(".py");
    match package {
        _ if file.starts_with("<frozen") || is_launcher || is_generated(file) => 2,
        Some("torch" | "triton") => 2,
        Some(_) => 1,
        None if is_installed(file) => 2,
        None => 0,
    }
}

/// Its index among the frames' files, which are innermost first.
pub fn users_frame(files: &[&str]) -> Option<usize> {
    let files = match files {
        // `multiprocessing` starts a worker from `python -c`.
        [inner @ .., called, "<string>"] if called.contains("/multiprocessing/") => inner,
        all => all,
    };
    // Code that a library compiles from a string, as PyTorch does its launchers, is not the user's.
    let has_file = |file: &&&str| **file != "<string>" && !file.starts_with("<eval_with_key>");
    (0..files.len()).min_by_key(|&index| {
        let is_from_string = !has_file(&&files[index]);
        let caller = files[index..].iter().find(has_file).map_or(0, |file| distance(file));
        if is_from_string && caller > 0 { 2 } else { caller }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_innermost_file_that_is_nearest_to_the_user_is_chosen() {
        let generated = format!("/tmp/torchinductor_a/xy/cxy{}.py", "z".repeat(49));
        let [linear, server] = ["torch/nn/linear.py", "vllm/model.py"]
            .map(|own| format!("/v/lib/python3.12/site-packages/{own}"));
        for (files, chosen) in [
            (&[&*linear, &server, "/home/model.py", "/home/train.py"][..], 2),
            (&[&linear, &generated, "/home/train.py"], 2),
            (&[&linear, &server, "<frozen runpy>", "/v/bin/vllm"], 1),
            (&[&linear, &server, "/usr/lib/python3.12/multiprocessing/spawn.py", "<string>"], 1),
            (&[&linear, "<string>"], 1),
            (&[&linear, "<string>", &linear, &generated, "/home/train.py"], 4),
            (&["<eval_with_key>.3", &server, "<string>"], 2),
            (&[&linear, "<string>", "/home/train.py"], 1),
        ] {
            assert_eq!(users_frame(files), Some(chosen), "{files:?}");
        }
    }
}
