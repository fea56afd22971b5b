//! Launches, and the few distinct packets that an exec's launches keep repeating.

use super::content::Content;
use super::exec;
use crate::api::Call;
use crate::rocr::Submission;
use crate::settings::SETTINGS;
use crate::{LOG, rocr};
use bindings::hip::hipGraphExec_t;
use collector::lock;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use trace_log::now;
use trace_log::record::{Kind, LaunchBegin, LaunchEnd, LaunchRetired, Packet, Shape, Work};

/// Staging buffers give copies ever new addresses. Past this many, shapes are written anew.
const MAX_REMEMBERED: usize = 1 << 20;

static SHAPE_IDS: AtomicU32 = AtomicU32::new(1);

/// For one exec, until it next changes.
#[derive(Default)]
pub struct Shapes {
    /// Kernels and sizes that several nodes share, with different arguments.
    need_arguments: FxHashSet<Work>,
    is_chain: bool,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    ids: FxHashMap<(Packet, SmallVec<[u8; 64]>), u32>,
    /// A chain submits its nodes in one order. Where the packet and the address of its arguments
    /// are those of the last launch, the arguments need not be read again.
    in_order: Vec<(Packet, usize, u32)>,
}

impl Shapes {
    pub fn new<'a>(nodes: impl Iterator<Item = &'a Content>, is_chain: bool) -> Self {
        let mut first_arguments = FxHashMap::default();
        let need_arguments = nodes
            .filter(|node| node.work.kind == Kind::KERNEL)
            .filter(|node| {
                *first_arguments.entry(node.work).or_insert(&node.arguments) != &node.arguments
            })
            .map(|node| node.work)
            .collect();
        Self { need_arguments, is_chain, seen: Mutex::default() }
    }
}

/// Lives as long as the call, and as each dispatch that it wrote is awaited.
pub struct Launch {
    pub id: u32,
    shapes: Arc<Shapes>,
    packets: AtomicU32,
    told_by_arguments: AtomicU32,
}

impl Launch {
    /// The position of the first of `count` packets that are about to be written.
    pub fn take_positions(&self, count: u32) -> u32 {
        self.packets.fetch_add(count, Ordering::Relaxed)
    }

    pub fn shape_of(&self, submission: &Submission) -> u32 {
        let Shapes { need_arguments, is_chain, seen } = &*self.shapes;
        let mut seen = lock(seen);
        let (cheap, address) = (submission.packet, submission.arguments_address());
        let needs_arguments = need_arguments.contains(&cheap.work);
        // Only these are counted: barriers and the pieces of a copy vary from launch to launch.
        let place = (*is_chain && needs_arguments)
            .then(|| self.told_by_arguments.fetch_add(1, Ordering::Relaxed) as usize);
        if let Some(&(packet, at, shape @ 1..)) = place.and_then(|place| seen.in_order.get(place))
            && (packet, at) == (cheap, address)
        {
            return shape;
        }
        let key = submission.read(needs_arguments);
        let shape = seen.ids.get(&key).copied().unwrap_or_else(|| {
            if seen.ids.len() == MAX_REMEMBERED {
                seen.ids.clear();
            }
            let shape = SHAPE_IDS.fetch_add(1, Ordering::Relaxed);
            LOG.write(&Shape { time: now(), launch: self.id, shape, packet: key.0 }, &key.1);
            seen.ids.insert(key, shape);
            shape
        });
        if let Some(place) = place {
            let length = seen.in_order.len().max(place + 1);
            seen.in_order.resize(length, Default::default());
            seen.in_order[place] = (cheap, address, shape);
        }
        shape
    }
}

impl Drop for Launch {
    fn drop(&mut self) {
        LOG.guard(|| LOG.write(&LaunchRetired { time: now(), launch: self.id }, &[]));
    }
}

pub fn begin_launch(call: &mut Call, handle: hipGraphExec_t) {
    static IDS: AtomicU32 = AtomicU32::new(1);
    // Deferred packets do not say which call they are from, so even hidden launches must be known.
    if call.context.hidden && !SETTINGS.deferred {
        return;
    }
    let (exec, shapes) = exec::find(handle).map_or_else(Default::default, |exec| {
        let mut exec = lock(&exec);
        (exec.id, exec.shapes())
    });
    let (launch, context) = (IDS.fetch_add(1, Ordering::Relaxed), &mut call.context);
    let (deferred, hidden) = (SETTINGS.deferred.into(), context.hidden.into());
    let (time, stream) = (call.start, context.stream);
    LOG.write(
        &LaunchBegin { time, launch, exec, call: context.call, stream, deferred, hidden },
        &[],
    );
    context.launch = Some(Arc::new(Launch {
        id: launch,
        shapes,
        packets: 0.into(),
        told_by_arguments: 0.into(),
    }));
}

pub fn end_launch(call: &Call, status: i32) {
    let Some(launch) = &call.context.launch else { return };
    LOG.write(&LaunchEnd { time: call.end, launch: launch.id, status }, &[]);
    if status == 0 && !rocr::was_attached() {
        LOG.notice(
            "ROCr did not let dagprof see its queues, so no dispatch was traced. If another \
             profiler is loaded, unload it or set HSA_TOOLS_ROCPROFILER_V1_TOOLS=1.",
        );
    }
}
