//! A first pass over an archive, so that damage shows before anything runs.

use crate::effects::Effects;
use archive::{Blob, Ending, Error, Event, Id, Origin, Reader, Role, Store, Target};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

#[derive(Default)]
pub struct Survey {
    pub origin: Origin,
    pub ending: Option<Ending>,
    pub events: u64,
    pub calls: u64,
    pub failed_calls: u64,
    pub threads: u64,
    pub kernel_launches: u64,
    pub graph_launches: u64,
    pub results: u64,
    pub blobs: u64,
    pub kernels: BTreeSet<String>,
    pub unsupported: Vec<String>,
    pub failed_launches: FxHashSet<u64>,
    /// The recorded addresses of the memory to which data points.
    pub pointed: FxHashMap<Id, Range<u64>>,
    pub images: FxHashMap<Id, Blob>,
    /// The `Managed` events.
    pub managed: Vec<Event>,
    pub effects: Effects,
    pub is_repeatable: bool,
}

impl Survey {
    pub fn of(folder: &Path) -> Result<Self, Error> {
        let (mut reader, store) = (Reader::open(folder)?, Store::open(folder)?);
        let mut survey = Self { blobs: store.blob_count(), ..Self::default() };
        while let Some(event) = reader.next_event()? {
            survey.add(event, &store)?;
        }
        Ok(Self { ending: reader.ending(), events: reader.events(), ..survey })
    }

    fn add(&mut self, event: Event, store: &Store) -> Result<(), Error> {
        self.results += u64::from(matches!(event, Event::Result { .. }));
        match event {
            Event::Start(origin) => self.origin = origin,
            Event::Call(call) => {
                self.calls += 1;
                self.failed_calls += u64::from(call.has_failed());
                self.threads = self.threads.max(u64::from(call.thread) + 1);
                self.kernel_launches += u64::from(call.role == Role::KernelLaunch);
                self.graph_launches += u64::from(call.role == Role::GraphLaunch);
                for link in call.links {
                    if let Target::Image(image) = link.target {
                        store.has_image(image)?;
                    }
                }
            }
            Event::Failed { event, .. } => {
                self.failed_calls += 1;
                self.failed_launches.insert(event);
            }
            Event::FatBinary { id, image } => {
                store.has_image(image)?;
                self.images.insert(id, image);
            }
            Event::Pointed { id, addresses, .. } => drop(self.pointed.insert(id, addresses)),
            Event::Managed { .. } => self.managed.push(event),
            Event::Effect { function, writes } => {
                writes
                    .iter()
                    .flat_map(|own| &own.pieces)
                    .try_for_each(|piece| store.has_piece(piece))?;
                self.effects.add(function, writes);
            }
            Event::Repeatable(_) => self.is_repeatable = true,
            Event::Kernel { name, .. } => drop(self.kernels.insert(name)),
            Event::Input(bytes) | Event::Result { bytes, .. } => {
                bytes.pieces.iter().try_for_each(|piece| store.has_piece(piece))?;
            }
            Event::Unsupported(what) => self.unsupported.push(what),
            _ => {}
        }
        Ok(())
    }
}
