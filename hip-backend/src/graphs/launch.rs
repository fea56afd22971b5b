//! Launches, and the few distinct packets that an exec's launches keep repeating.

use super::content::Content;
use super::exec;
use crate::api::Call;
use crate::rocr::{Outline, RawPacket, Submission};
use crate::settings::SETTINGS;
use crate::{LOG, rocr};
use bindings::hip::hipGraphExec_t;
use collector::lock;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use trace_log::record::{Detail, Kind, LaunchBegin, LaunchEnd, LaunchRetired, Packet, Shape, Work};
use trace_log::{GraphDetail, now};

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
    /// A chain submits its nodes in one order. Where the packet and its queue are those of the last
    /// launch, so is the shape, and the arguments need not be read again.
    in_order: Vec<(RawPacket, u32, u32)>,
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
    /// If it is timed as a whole, and its nodes are not.
    pub outline: Option<Outline>,
    shapes: Arc<Shapes>,
    packets: AtomicU32,
    /// Changed under the lock of `shapes`. Barriers and the pieces of a copy are not counted, since
    /// they vary from launch to launch.
    kernels: AtomicU32,
}

/// For a counter that one thread at a time changes.
fn advance(counter: &AtomicU32, count: u32) -> u32 {
    let before = counter.load(Ordering::Relaxed);
    counter.store(before.wrapping_add(count), Ordering::Relaxed);
    before
}

impl Launch {
    /// The position of the first of `count` packets that the launching thread is about to write.
    #[inline]
    pub fn take_positions(&self, count: u32) -> u32 {
        advance(&self.packets, count)
    }

    /// The shape of a dispatch that repeats the last launch's, at no more cost than a comparison.
    #[inline]
    pub fn repeated_shape(&self, packet: &RawPacket, queue: u32) -> Option<u32> {
        let seen = self.shapes.is_chain.then(|| lock(&self.shapes.seen))?;
        let place = self.kernels.load(Ordering::Relaxed) as usize;
        let &(.., shape) =
            seen.in_order.get(place).filter(|it| it.0 == *packet && it.1 == queue)?;
        advance(&self.kernels, 1);
        Some(shape)
    }

    pub fn shape_of(&self, submission: &Submission) -> u32 {
        let Shapes { need_arguments, is_chain, seen } = &*self.shapes;
        let mut seen = lock(seen);
        let work = submission.packet.work;
        let key = submission.read(need_arguments.contains(&work));
        let shape = seen.ids.get(&key).copied().unwrap_or_else(|| {
            if seen.ids.len() == MAX_REMEMBERED {
                seen.ids.clear();
            }
            let shape = SHAPE_IDS.fetch_add(1, Ordering::Relaxed);
            LOG.write(&Shape { time: now(), launch: self.id, shape, packet: key.0 }, &key.1);
            seen.ids.insert(key, shape);
            shape
        });
        if *is_chain && work.kind == Kind::KERNEL {
            let place = advance(&self.kernels, 1) as usize;
            let length = seen.in_order.len().max(place + 1);
            seen.in_order.resize(length, Default::default());
            seen.in_order[place] = (submission.raw, submission.packet.queue, shape);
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
    let (exec, number, shapes) = exec::find(handle).map_or_else(Default::default, |exec| {
        let mut exec = lock(&exec);
        exec.launches += 1;
        (exec.id, exec.launches - 1, exec.shapes())
    });
    let outline = (!SETTINGS.detail.times_nodes_of(number)).then(Outline::default);
    let (launch, context) = (IDS.fetch_add(1, Ordering::Relaxed), &mut call.context);
    let (deferred, hidden) = (SETTINGS.deferred.into(), context.hidden.into());
    let (time, stream) = (call.start, context.stream);
    if launch == 1 && SETTINGS.detail != GraphDetail::NODES {
        LOG.write(&Detail { time, every_nth_launch: SETTINGS.detail.every_nth_launch }, &[]);
    }
    let (call, as_whole) = (context.call, outline.is_some().into());
    LOG.write(&LaunchBegin { time, launch, exec, call, stream, deferred, hidden, as_whole }, &[]);
    context.launch = Some(Arc::new(Launch {
        id: launch,
        shapes,
        packets: 0.into(),
        kernels: 0.into(),
        outline,
    }));
}

pub fn end_launch(call: &Call, status: i32) {
    let Some(launch) = &call.context.launch else { return };
    LOG.write(&LaunchEnd { time: call.end, launch: launch.id, status }, &[]);
    Outline::close(launch);
    if status == 0 && !rocr::was_attached() {
        LOG.notice(
            "ROCr did not let dagprof see its queues, so no dispatch was traced. If another \
             profiler is loaded, unload it or set HSA_TOOLS_ROCPROFILER_V1_TOOLS=1.",
        );
    }
}
