//! Stream captures that are going on.

use super::call::Call;
use super::query::{Live, ask};
use bindings::hip::{hipGraph_t, hipGraphNode_t};
use collector::lock;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

/// The streams on which a capture began. Others may have joined it.
static CAPTURES: Mutex<Vec<u64>> = Mutex::new(Vec::new());
static ANY_CAPTURE: AtomicBool = AtomicBool::new(false);

fn change(work: impl FnOnce(&mut Vec<u64>)) {
    let mut captures = lock(&CAPTURES);
    work(&mut captures);
    ANY_CAPTURE.store(!captures.is_empty(), Ordering::Relaxed);
    drop(captures);
    collector::python::set_capturing(&crate::LOG, is_any_open);
}

pub fn began(call: &Call) {
    change(|captures| captures.push(call.context.stream));
}

pub fn ended(call: &Call) {
    // A call from the wrong thread fails, and the capture goes on.
    if of(call).is_none() {
        change(|captures| captures.retain(|&stream| stream != call.context.stream));
    }
}

pub fn is_any_open() -> bool {
    ANY_CAPTURE.load(Ordering::Relaxed)
}

/// The graph that the call's stream is being captured into, and the nodes that come last in it.
pub fn of(call: &Call) -> Option<(Live<hipGraph_t>, Vec<Live<hipGraphNode_t>>)> {
    let stream = call.capturable_stream().filter(|_| is_any_open())?;
    ask(call, |hip| hip.capture(stream))
}
