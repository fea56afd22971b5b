//! Waits that no edge asked for.

use crate::model::{Graph, NodeKind, Step, Timeline};
use rustc_hash::FxHashMap;

impl Graph {
    /// When all that each node depends on had ended; `None` behind a node whose end is unknown.
    fn ready_times(&self, timeline: &Timeline) -> Option<Vec<Option<u64>>> {
        let (spans, first) = (timeline.node_spans(self.nodes.len()), timeline.steps.first()?);
        let has_unknown_steps = timeline.steps.iter().any(|step| step.node.is_none());
        let mut ready = vec![Some(first.span.start); self.order.before.len()];
        for &vertex in self.order.sorted.as_ref()? {
            let own = ready[vertex as usize];
            let at = vertex as usize;
            let done = match self.nodes.get(at).map(|node| (node, spans[at])) {
                Some((_, Some(span))) => Some(span.end.max(own.unwrap_or(0))),
                Some((node, None)) => own.filter(|_| match node.kind {
                    NodeKind::Empty | NodeKind::ChildGraph | NodeKind::EventRecord => true,
                    // It was disabled.
                    NodeKind::Kernel => !has_unknown_steps,
                    _ => false,
                }),
                None => own,
            };
            for &next in &self.order.after[vertex as usize] {
                ready[next as usize] =
                    ready[next as usize].zip(done).map(|(one, other)| one.max(other));
            }
        }
        Some(ready)
    }

    /// A node waited for its queue if the dispatch before it there ended after the node was ready,
    /// and that explains most of its wait.
    pub(super) fn count_queue_waits(&mut self, timeline: &Timeline) {
        let ready = (!self.order.is_chain && self.runtime.info().reveals_edges)
            .then(|| self.ready_times(timeline));
        let Some(ready) = ready.flatten() else { return };
        let (mut latest, mut has_begun) =
            (FxHashMap::<u32, Step>::default(), vec![false; self.nodes.len()]);
        for &step in &timeline.steps {
            // Which DMA engine ran a copy is not known.
            let ahead = latest.insert(step.queue, step).filter(|_| step.queue != 0);
            let Some(node) = step.node else { continue };
            if !std::mem::replace(&mut has_begun[node as usize], true)
                && let Some(Step { node: Some(behind), span, .. }) = ahead
                && let Some(wait) =
                    ready[node as usize].and_then(|ready| span.end.checked_sub(ready))
                && step.span.start.checked_sub(span.end).is_some_and(|rest| rest < wait)
            {
                self.queue_waits.entry((node, behind)).or_default().add(wait);
            }
        }
    }
}
