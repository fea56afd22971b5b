//! The trace log. `docs/log-format.md` describes the bytes.
//!
//! ```
//! use trace_log::{Lane, LogReader, LogWriter, Merge, Origin, Record, record::Notice};
//!
//! let folder = tempfile::tempdir()?;
//! let log = LogWriter::create(folder.path(), &Origin::of_this_process("example"))?;
//! let mut lane = Lane::new();
//! lane.append(&log, &Notice { time: trace_log::now() }, b"hello");
//! log.finish();
//!
//! let logs = [LogReader::open(log.path())?];
//! let mut merge = Merge::new(&logs);
//! let entry = merge.next_entry()?.expect("one record");
//! assert!(matches!(entry.record, Record::Notice(_)));
//! assert_eq!(entry.tail, b"hello");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod ancestors;
pub mod calls;
mod chunks;
mod clock;
mod detail;
pub mod ending;
mod entry;
mod extras;
mod kept;
pub mod labels;
mod layout;
mod mapping;
mod merge;
pub mod openmp;
mod origin;
mod rank;
mod reader;
pub mod record;
mod ring;
mod roles;
mod writer;

pub use clock::{QuickClock, now};
pub use detail::{DETAIL_VARIABLE, GraphDetail};
pub use entry::Entry;
pub use extras::{EXTRAS_VARIABLE, Extra};
pub use kept::{Kept, Records};
pub use layout::{EXTENSION, MAX_TAIL, VERSION};
pub use mapping::file_size_limit;
pub use merge::Merge;
pub use origin::{Origin, RUN_VARIABLE, thread_id};
pub use rank::{NAMING_VARIABLES, Rank};
pub use reader::{LogReader, ReadError, WriterState};
pub use record::Record;
pub use ring::Bound;
pub use roles::role_of;
pub use writer::{Lane, LogWriter};

/// The variable that names the folder for logs.
pub const OUTPUT_VARIABLE: &str = "DAGPROF_OUTPUT";
pub const DEFAULT_OUTPUT: &str = "dagprof-trace";
/// The variable that lists when to collect, each period as `DELAY_NS:DURATION_NS:REPEATS`.
pub const PERIODS_VARIABLE: &str = "DAGPROF_PERIODS";
/// The variable that makes collection wait for `roctxProfilerResume`: `selected`, or `nested` if each
/// such call needs a pause of its own.
pub const REGIONS_VARIABLE: &str = "DAGPROF_REGIONS";
/// The variable by which `dagprof --keep` tells collectors the bytes that a log may take.
pub const BOUND_VARIABLE: &str = "DAGPROF_BOUND";
