//! Where the program made a node or a launch, so that a replay can name the line.

use super::recorder::with_recorder;
use archive::Event;
use collector::{Journal, Stacks};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{LazyLock, Mutex};
use trace_log::record::{Body, Text};

struct Definitions;

impl Journal for Definitions {
    fn text(&self, text: &[u8]) -> u32 {
        static NEXT: AtomicU32 = AtomicU32::new(1);
        let id = NEXT.fetch_add(1, Ordering::Relaxed);
        self.write(&Text { time: 0, id }, text);
        id
    }

    fn write<B: Body>(&self, body: &B, tail: &[u8]) {
        let definition =
            Event::Definition { kind: B::KIND, bytes: [body.as_bytes(), tail].concat() };
        with_recorder(|recorder| recorder.out.append(&definition));
    }
}

/// It asks the loader, so the recorder's lock must not be held.
pub fn current() -> u32 {
    static STACKS: LazyLock<Mutex<Stacks>> = LazyLock::new(Mutex::default);
    collector::intern_this_thread(&Definitions, &STACKS)
}
