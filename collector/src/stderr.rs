//! The one way that a collector speaks, for what no log can tell the user.

/// Writes a line to stderr, unless that would block or raise SIGPIPE.
pub fn warn(sentence: &str) {
    let line = format!("dagprof: {sentence}\n");
    let mut stderr = libc::pollfd { fd: libc::STDERR_FILENO, events: libc::POLLOUT, revents: 0 };
    // SAFETY: `stderr` is one valid entry, and the length is within the line.
    unsafe {
        if libc::poll(&mut stderr, 1, 0) == 1 && stderr.revents == libc::POLLOUT {
            libc::write(stderr.fd, line.as_ptr().cast(), line.len().min(libc::PIPE_BUF));
        }
    }
}
