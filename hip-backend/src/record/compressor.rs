//! Compresses blobs on a thread of its own. Each is whole on the disk before that, so a crash loses none.

use archive::{Blob, Store};
use std::path::Path;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

/// At exit. What is left then stays plain.
const PATIENCE: Duration = Duration::from_secs(2);

pub struct Compressor {
    blobs: Sender<Blob>,
    end: Receiver<()>,
}

impl Compressor {
    pub fn start(folder: &Path) -> Option<Self> {
        let ((blobs, waiting), (is_running, end)) = (channel(), channel());
        let mut store = Store::open(folder).ok()?;
        let work = move || {
            // With descriptors of its own, it cannot write into a file that the program has put in
            // the place of a blob, or keep a pipe open. Before Linux 5.9 it shares them, as the other threads do.
            // SAFETY: only this thread's copies are closed.
            unsafe { libc::syscall(libc::SYS_close_range, 0, u32::MAX, libc::CLOSE_RANGE_UNSHARE) };
            // A blob that cannot be compressed is as good as before.
            waiting.iter().for_each(|blob| drop(store.compress(blob)));
            drop(is_running);
        };
        let builder = std::thread::Builder::new().name("dagprof-compress".into());
        collector::without_signals(|| builder.spawn(work)).ok().map(|_| Self { blobs, end })
    }

    pub fn add(&self, blob: Blob) {
        let _ = self.blobs.send(blob);
    }

    pub fn finish(self) {
        drop(self.blobs);
        let _ = self.end.recv_timeout(PATIENCE);
    }
}
