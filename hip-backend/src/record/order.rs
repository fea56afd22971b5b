//! Which work a wait covers, by vector clocks over streams.

use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Stream {
    Null { device: i32 },
    Other(u64),
}

/// For each stream, the last work of it that comes before some point.
#[derive(Clone, Default)]
pub struct Clock(FxHashMap<Stream, u64>);

impl Clock {
    pub fn covers(&self, stream: Stream, tick: u64) -> bool {
        self.0.get(&stream).is_some_and(|&last| last >= tick)
    }

    fn join(&mut self, other: &Self) {
        for (&stream, &tick) in &other.0 {
            let own = self.0.entry(stream).or_default();
            *own = tick.max(*own);
        }
    }
}

#[derive(Default)]
pub struct Order {
    devices: FxHashMap<Stream, i32>,
    non_blocking: FxHashSet<Stream>,
    streams: FxHashMap<Stream, Clock>,
    events: FxHashMap<u64, Clock>,
    last_tick: u64,
}

impl Order {
    pub fn add_stream(&mut self, stream: Stream, device: i32, is_blocking: bool) {
        self.devices.insert(stream, device);
        if is_blocking {
            self.non_blocking.remove(&stream);
        } else {
            self.non_blocking.insert(stream);
        }
    }

    /// When no work that matters is in flight.
    pub fn forget_work(&mut self) {
        self.streams.clear();
        self.events.clear();
    }

    /// A thread's own stream is on the thread's device.
    fn device_of(&self, stream: Stream) -> i32 {
        match stream {
            Stream::Null { device } => device,
            _ => self.devices.get(&stream).copied().unwrap_or_else(super::threads::device),
        }
    }

    fn joined(&self, is_included: impl Fn(Stream) -> bool) -> Clock {
        let mut all = Clock::default();
        let included = self.streams.iter().filter(|(stream, _)| is_included(**stream));
        included.for_each(|(_, clock)| all.join(clock));
        all
    }

    pub fn of_device(&self, device: i32) -> Clock {
        self.joined(|stream| self.device_of(stream) == device)
    }

    pub fn of_stream(&self, stream: Stream) -> Clock {
        match stream {
            Stream::Null { device } => self.joined(|other| {
                self.device_of(other) == device && !self.non_blocking.contains(&other)
            }),
            _ => self.streams.get(&stream).cloned().unwrap_or_default(),
        }
    }

    pub fn of_event(&self, event: u64) -> Clock {
        self.events.get(&event).cloned().unwrap_or_default()
    }

    /// Adds work to the stream, and returns its tick.
    pub fn submit(&mut self, stream: Stream) -> u64 {
        let (mut clock, device) = (self.of_stream(stream), self.device_of(stream));
        if !self.non_blocking.contains(&stream) {
            self.streams.get(&Stream::Null { device }).inspect(|null| clock.join(null));
        }
        self.last_tick += 1;
        clock.0.insert(stream, self.last_tick);
        self.streams.insert(stream, clock);
        self.last_tick
    }

    pub fn record(&mut self, event: u64, stream: Stream) {
        self.submit(stream);
        self.events.insert(event, self.of_stream(stream));
    }

    pub fn wait(&mut self, stream: Stream, event: u64) {
        let clock = self.of_event(event);
        self.streams.entry(stream).or_default().join(&clock);
    }
}
