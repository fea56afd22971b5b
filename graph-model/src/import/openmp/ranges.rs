//! OpenMP's events as calls. What a thread hands to a GPU inside a target operation belongs to it.

use crate::event::Event;
use crate::import::{Context, Enclosing};
use crate::model::{Arguments, Call, CallKind, Label, Runtime, Span};
use rustc_hash::FxHashMap;
use std::sync::{Arc, LazyLock};
use symbols::{Source, StackId, Text};
use trace_log::Entry;
use trace_log::openmp::{ASKED_FOR, BEGINS, ENDS, Operation};
use trace_log::record::OmpEvent;

/// Above every id of a HIP call.
const FIRST_ID: u64 = 1 << 40;
/// GCC's code begins a `single` and never ends it. Past this many open ranges, the oldest ends.
const MOST_OPEN: usize = 256;

static NAMES: LazyLock<Vec<Text>> =
    LazyLock::new(|| Operation::ALL.iter().map(|operation| operation.name().into()).collect());

struct Open {
    operation: Operation,
    call: Call,
    arguments: Option<Arguments>,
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
    fn close(mut self, context: &mut Context, end: Option<u64>) {
        if let Some(end) = end {
            (self.call.span.end, self.call.kind) = (end, CallKind::OpenMpRange);
        }
        if !context.paused_calls.remove(&self.call.id) && self.is_asked_for {
            context.emit(Event::of_call(self.call, self.arguments));
        }
    }
}

/// Clang gives a target's calls no line of their own, but ends its kernel's name with it.
fn with_kernels_line(label: &Label, kernel: &str) -> Label {
    let ending = kernel.strip_prefix("__omp_offloading_").and_then(|name| name.rsplit_once("_l"));
    let Some(line) = ending.and_then(|(_, ending)| ending.split('_').next()?.parse().ok()) else {
        return Label { source: None, ..label.clone() };
    };
    let source = label.source.clone().map(|source| Source { line, ..source });
    Label { runtime: label.runtime, symbol: format!("target at line {line}").into(), source }
}

impl Ranges {
    pub fn import(
        &mut self,
        context: &mut Context,
        entry: &Entry,
        operation: Operation,
        event: &OmpEvent,
    ) {
        let (thread, time, endpoint) = (entry.thread, event.time, event.marks & (BEGINS | ENDS));
        let is_asked_for = event.marks & ASKED_FOR != 0;
        let uses_gpu = matches!(operation, Operation::TargetSubmit | Operation::TargetDataOp);
        if !is_asked_for && !uses_gpu && operation != Operation::Target {
            return;
        }
        let open = self.open.entry(thread).or_default();
        if endpoint == ENDS {
            if uses_gpu {
                context.enclosing.remove(&thread);
            }
            let Some(begun) = open.iter().rposition(|own| own.operation == operation) else {
                return;
            };
            return open.remove(begun).close(context, Some(time));
        }
        self.count += 1;
        let (id, span) = (FIRST_ID + self.count, Span::at(time));
        let (function, kind) = (NAMES[operation as usize].clone(), CallKind::OpenMpInstant);
        let call = Call { id, thread, function, span, status: 0, kind, api: None };
        let site = StackId { log: entry.log, number: event.site };
        let file =
            (operation == Operation::Target).then(|| context.definitions.file(site)).flatten();
        let arguments = context.signatures.arguments(entry, operation.name());
        let range = Open { operation, call, arguments, is_asked_for, file };
        if endpoint != BEGINS {
            return range.close(context, None);
        }
        if uses_gpu {
            let is_submit = operation == Operation::TargetSubmit;
            let target =
                open.iter().rfind(|range| is_submit && range.operation == Operation::Target);
            let source =
                target.and_then(|range| Some(Source { file: range.file.clone()?, line: 0 }));
            let symbol = if is_submit { "target" } else { "target copy" }.into();
            let label = Arc::new(Label { runtime: Runtime::OpenMp, symbol, source });
            let work = Enclosing { call: id, label, with_kernel: Some(with_kernels_line) };
            context.enclosing.insert(thread, Some(work));
        }
        open.push(range);
        if open.len() > MOST_OPEN {
            open.remove(0).close(context, None);
        }
    }

    /// A range that was never closed has no length.
    pub fn finish(self, context: &mut Context) {
        self.open.into_values().flatten().for_each(|range| range.close(context, None))
    }
}
