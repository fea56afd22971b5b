//! A collector's log, used in this process.

use collector::Log;
use trace_log::{LogReader, Merge, Record};

#[test]
fn texts_and_stacks_are_written_once_and_a_panic_only_ends_tracing() {
    static LOG: Log = Log::new("test");
    // It stays, since a log that is gone at exit is written again.
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("collector");
    let _ = std::fs::remove_dir_all(&folder);
    // SAFETY: this is the only test in its process.
    unsafe { std::env::set_var(trace_log::OUTPUT_VARIABLE, &folder) };
    assert_eq!(["a", "b", "a", ""].map(|text| LOG.text(text.as_bytes())), [1, 2, 1, 0]);
    assert_eq!([4096, 8192, 4096].map(|address| LOG.site(address)), [1, 2, 1]);
    assert_eq!([LOG.notice("once"), LOG.notice("once")], [true, false]);

    let errno = || std::io::Error::last_os_error().raw_os_error();
    let before = errno();
    assert!(LOG.guard(|| std::fs::read("/no such file").is_err()).unwrap());
    assert_eq!(errno(), before);
    assert_eq!([LOG.guard(|| panic!("as planned")), LOG.guard(|| 1)], [None, None]);

    let path = folder.read_dir().unwrap().next().unwrap().unwrap().path();
    let (logs, mut notices) = ([LogReader::open(&path).unwrap()], Vec::new());
    let mut merge = Merge::new(&logs);
    while let Some(entry) = merge.next_entry().unwrap() {
        notices.extend(matches!(entry.record, Record::Notice(_)).then(|| entry.tail.to_vec()));
    }
    assert_eq!(
        notices,
        [&b"once"[..], b"A fault in dagprof ended tracing early. The program ran on."]
    );
}
