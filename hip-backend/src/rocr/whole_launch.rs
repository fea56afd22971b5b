//! Times a launch as a whole, by a barrier before and after its work on each queue that it uses.
//! The packets of its nodes pass unread.

use super::completion::{Edge, Timer, Work};
use super::packets::barrier;
use super::queues;
use crate::base::launch::{Launch, WholeLaunch};
use bindings::hsa::hsa_signal_t;
use std::sync::Arc;

/// For when the launch call has written all its packets.
pub fn end_whole_launch(launch: &Arc<Launch>) {
    for used in launch.whole.iter().flat_map(WholeLaunch::queues) {
        let queue = queues::with_doorbell(hsa_signal_t { handle: used.doorbell });
        let Some(queue) = queue.filter(|queue| queue.info.id == used.id) else { continue };
        let work = Work::Edge { launch: launch.clone(), edge: Edge::BarrierAfter };
        let signal = queue.info.lender.lock().lend(Timer::Dispatch(queue.info.agent), work);
        if let Some(signal) = signal {
            // SAFETY: HIP keeps the queues of a stream and an exec that a call is using, and lets
            // several threads write to each.
            unsafe { queue.submit(barrier(0, signal)) };
        }
    }
}
