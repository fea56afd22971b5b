//! The driver's events, on which the runtime's threads sleep until the GPU interrupts.

use super::Outcome;
use super::abi::{CreateEvent, EVENT_TYPE_SIGNAL, EventData};
use crate::lock;
use libc::{EINVAL, ENOMEM, c_int};
use std::collections::HashMap;
use std::sync::{Condvar, Mutex};
use std::time::Duration;

/// The slots in the runtime's event page.
const SLOTS: u32 = 4096;

struct Event {
    is_signal: bool,
    auto_reset: bool,
    signalled: bool,
    /// One more than the times that it was set.
    age: u64,
    waiters: u32,
}

#[derive(Default)]
pub struct Events {
    table: Mutex<HashMap<u32, Event>>,
    changed: Condvar,
}

impl Events {
    pub(super) fn create(&self, request: &mut CreateEvent) -> Outcome {
        let mut table = lock(&self.table);
        // Starting past the used ones usually finds a free slot at once.
        let mut ids = (table.len() as u32 + 1..SLOTS).chain(1..SLOTS);
        let id = ids.find(|id| !table.contains_key(id)).ok_or(ENOMEM)?;
        let (is_signal, auto_reset) =
            (request.event_type == EVENT_TYPE_SIGNAL, request.auto_reset != 0);
        table.insert(id, Event { is_signal, auto_reset, signalled: false, age: 1, waiters: 0 });
        (request.event_id, request.slot, request.trigger_data) = (id, id, id);
        // Any offset but 0 says that the event has a slot; the runtime brought the page itself.
        request.page_offset = u64::from(is_signal);
        Ok(())
    }

    pub(super) fn destroy(&self, id: u32) -> Outcome {
        lock(&self.table).remove(&id).ok_or(EINVAL)?;
        self.changed.notify_all();
        Ok(())
    }

    pub fn set(&self, id: u32) -> Outcome {
        let mut table = lock(&self.table);
        let event = table.get_mut(&id).ok_or(EINVAL)?;
        event.signalled = !event.auto_reset || event.waiters == 0;
        event.age += 1;
        if event.waiters > 0 {
            self.changed.notify_all();
        }
        Ok(())
    }

    pub(super) fn reset(&self, id: u32) -> Outcome {
        lock(&self.table).get_mut(&id).ok_or(EINVAL)?.signalled = false;
        Ok(())
    }

    /// Sleeps until one or all of `wanted` fire. Returns whether they did in time.
    pub(super) fn wait(
        &self,
        wanted: &mut [EventData],
        all: bool,
        timeout_ms: u32,
    ) -> Result<bool, c_int> {
        let mut table = lock(&self.table);
        if !wanted.iter().all(|data| table.contains_key(&data.event_id)) {
            return Err(EINVAL);
        }
        // The age at which each has not fired yet; 0 if it already has.
        let mut unfired_ages = Vec::new();
        for data in wanted.iter() {
            let event = table.get_mut(&data.event_id).ok_or(EINVAL)?;
            let missed = event.is_signal && data.last_age != 0 && data.last_age != event.age;
            unfired_ages.push(if event.signalled || missed { 0 } else { event.age });
            event.signalled &= !event.auto_reset;
            event.waiters += 1;
        }
        let pending = |table: &mut HashMap<u32, Event>| {
            let mut fired = (wanted.iter().zip(&unfired_ages))
                .map(|(data, &age)| table.get(&data.event_id).is_none_or(|event| event.age != age));
            !if all { fired.all(|fired| fired) } else { fired.any(|fired| fired) }
        };
        let timeout = Duration::from_millis(timeout_ms.into());
        let (mut table, outcome) =
            self.changed.wait_timeout_while(table, timeout, pending).map_err(|_| EINVAL)?;
        for data in wanted {
            let Some(event) = table.get_mut(&data.event_id) else { continue };
            event.waiters = event.waiters.saturating_sub(1);
            if event.is_signal && data.last_age != 0 {
                data.last_age = event.age;
            }
        }
        Ok(!outcome.timed_out())
    }
}
