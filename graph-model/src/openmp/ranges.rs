//! OpenMP's events as calls. What a thread hands to a GPU inside a target operation belongs to it.

use crate::reader::Shared;
use crate::{Call, CallKind, Label, Runtime, Source, Span, Text, hip};
use rustc_hash::FxHashMap;
use std::io;
use std::sync::{Arc, LazyLock};
use trace_log::Entry;
use trace_log::openmp::{ASKED_FOR, BEGINS, ENDS, Operation};
use trace_log::record::OmpEvent;

/// Above every id of a HIP call.
const FIRST_ID: u64 = 1 << 40;
/// GCC's code begins a `single` and never ends it. Past this many open ranges, the oldest ends.
const MOST_OPEN: usize = 256;

static NAMES: LazyLock<Vec<Text>> =
    LazyLock::new(|| Operation::ALL.iter().map(|it| it.name().into()).collect());

struct Open {
    operation: Operation,
    call: Call,
    is_asked_for: bool,
    file: Option<Text>,
}

#[derive(Default)]
pub struct Ranges {
    /// By thread, innermost last.
    open: FxHashMap<u32, Vec<Open>>,
    count: u64,
}

impl Open {
    /// Without an end, it is an instant.
    fn close(mut self, shared: &mut Shared, end: Option<u64>) -> io::Result<()> {
        if let Some(end) = end {
            (self.call.span.end, self.call.kind) = (end, CallKind::OpenMpRange);
        }
        if self.is_asked_for { shared.sink.call(&shared.process, &self.call) } else { Ok(()) }
    }
}

/// Clang gives a target's calls no line of their own, but ends its kernel's name with it.
pub fn with_kernels_line(label: &Label, kernel: &str) -> Option<Label> {
    let (_, ending) = kernel.strip_prefix("__omp_offloading_")?.rsplit_once("_l")?;
    let line = ending.split('_').next()?.parse().ok()?;
    let source = label.source.clone().map(|source| Source { line, ..source });
    Some(Label { runtime: label.runtime, symbol: format!("target at line {line}").into(), source })
}

impl Ranges {
    pub fn play(
        &mut self,
        shared: &mut Shared,
        hip: &mut hip::Reader,
        entry: &Entry,
        operation: Operation,
        event: &OmpEvent,
    ) -> io::Result<()> {
        let (thread, time, endpoint) = (entry.thread, event.time, event.marks & (BEGINS | ENDS));
        let is_asked_for = event.marks & ASKED_FOR != 0;
        let uses_gpu = matches!(operation, Operation::TargetSubmit | Operation::TargetDataOp);
        if !is_asked_for && !uses_gpu && operation != Operation::Target {
            return Ok(());
        }
        let open = self.open.entry(thread).or_default();
        if endpoint == ENDS {
            if uses_gpu {
                hip.set_enclosing(thread, 0, None);
            }
            let begun = open.iter().rposition(|range| range.operation == operation);
            return begun.map_or(Ok(()), |index| open.remove(index).close(shared, Some(time)));
        }
        self.count += 1;
        let (id, span, function) = (
            FIRST_ID + self.count,
            Span { start: time, end: time },
            NAMES[operation as usize].clone(),
        );
        let call = Call { id, thread, function, span, status: 0, kind: CallKind::OpenMpInstant };
        let file =
            (operation == Operation::Target).then(|| shared.file(entry.log, event.site)).flatten();
        let range = Open { operation, call, is_asked_for, file };
        if endpoint != BEGINS {
            return range.close(shared, None);
        }
        if uses_gpu {
            let is_submit = operation == Operation::TargetSubmit;
            let target = open.iter().rfind(|it| is_submit && it.operation == Operation::Target);
            let source = target.and_then(|it| Some(Source { file: it.file.clone()?, line: 0 }));
            let symbol = if is_submit { "target" } else { "target copy" }.into();
            hip.set_enclosing(
                thread,
                id,
                Some(Arc::new(Label { runtime: Runtime::OpenMp, symbol, source })),
            );
        }
        open.push(range);
        if open.len() > MOST_OPEN { open.remove(0).close(shared, None) } else { Ok(()) }
    }

    /// A range that was never closed has no length.
    pub fn finish(self, shared: &mut Shared) -> io::Result<()> {
        self.open.into_values().flatten().try_for_each(|range| range.close(shared, None))
    }
}
