//! The subscriber's records as a queue of XPTI notifications, first in, first out.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::{Mutex, MutexGuard};
use trace_log::{LogReader, Merge, Record};

/// XPTI's numbers for them.
const NODE_CREATE: u16 = 4;
const EDGE_CREATE: u16 = 6;
const TASK_BEGIN: u16 = 10;
const TASK_END: u16 = 11;

struct Queue {
    watched: BTreeSet<u16>,
    /// How many of the log's notifications have been looked at.
    seen: usize,
    waiting: VecDeque<(u16, String)>,
}

/// A node's message holds its category, its kernel's name and its location's function.
fn all_so_far() -> Vec<(u16, String)> {
    let files = std::fs::read_dir(crate::log_folder()).into_iter().flatten();
    let logs: Vec<_> = files.map(|file| LogReader::open(&file.unwrap().path()).unwrap()).collect();
    let (mut merge, mut all) = (Merge::new(&logs), Vec::new());
    let (mut texts, mut messages) = (HashMap::from([(0, String::new())]), HashMap::new());
    while let Some(entry) = merge.next_entry().unwrap() {
        let (kind, event) = match entry.record {
            Record::SyclNode(node) => {
                messages.insert(
                    node.event,
                    [node.category, node.name, node.function].map(|id| &*texts[&id]).join(" "),
                );
                (NODE_CREATE, node.event)
            }
            Record::SyclEdge(edge) => (EDGE_CREATE, edge.to),
            Record::SyclTaskBegin(task) => (TASK_BEGIN, task.event),
            Record::SyclTaskEnd(task) => (TASK_END, task.event),
            Record::Text(text) => {
                texts.insert(text.id, String::from_utf8_lossy(entry.tail).into());
                continue;
            }
            _ => continue,
        };
        all.push((kind, messages.get(&event).cloned().unwrap_or_default()));
    }
    all
}

/// With what has arrived since the last use, as far as it was watched then.
fn queue() -> MutexGuard<'static, Queue> {
    static QUEUE: Mutex<Queue> =
        Mutex::new(Queue { watched: BTreeSet::new(), seen: 0, waiting: VecDeque::new() });
    let (mut guard, all) = (QUEUE.lock().unwrap(), all_so_far());
    let Queue { watched, seen, waiting } = &mut *guard;
    let new = all[std::mem::replace(seen, all.len())..].iter();
    waiting.extend(new.filter(|(kind, _)| watched.contains(kind)).cloned());
    guard
}

pub fn next_notification(kind: &mut u16, message: &mut String) -> bool {
    queue().waiting.pop_front().map(|next| (*kind, *message) = next).is_some()
}

pub fn drop_notifications() {
    queue().waiting.clear();
}

pub fn watch_kind(kind: u16) {
    queue().watched.insert(kind);
}

pub fn watch_nothing() {
    queue().watched.clear();
}
