//! What logs say of functions, and the arguments that await their call's record.

use crate::model::{Arguments, Parameter};
use rustc_hash::FxHashMap;
use std::sync::Arc;
use symbols::{Definitions, Text};
use trace_log::calls::Api;
use trace_log::{Entry, Record, record};

struct Signature {
    name: Text,
    api: Option<Api>,
    parameters: Arc<[Parameter]>,
}

/// The text of a function's name, and its arguments.
type Waiting = (u32, Box<[u8]>);

#[derive(Default)]
pub struct Signatures {
    /// By log and the text of the name.
    known: FxHashMap<(usize, u32), Signature>,
    /// By log and thread.
    waiting: FxHashMap<(usize, u32), Waiting>,
}

impl Signatures {
    /// Returns whether the record is its own.
    pub fn take(&mut self, entry: &Entry, definitions: &Definitions) -> bool {
        let text = |id| definitions.text(entry.log, id);
        match entry.record {
            Record::Signature(&record::Signature { function, api, .. }) => {
                let parameter = |own: record::Parameter| Parameter {
                    name: text(own.name),
                    kind: text(own.kind),
                    form: own.form,
                    size: own.size.into(),
                    enumerators: text(own.enumerators),
                };
                let api = Api::ALL.iter().copied().find(|&known| known as u8 == api);
                let parameters = entry.elements().map(parameter).collect();
                self.known.insert(
                    (entry.log, function),
                    Signature { name: text(function), api, parameters },
                );
            }
            Record::Arguments(own) => {
                self.waiting.insert((entry.log, entry.thread), (own.function, entry.tail.into()));
            }
            _ => return false,
        }
        true
    }

    pub fn api(&self, log: usize, function: u32) -> Option<Api> {
        self.known.get(&(log, function))?.api
    }

    /// Those that precede this record. If one was lost, they may be another function's.
    pub fn arguments(&mut self, entry: &Entry, function: &str) -> Option<Arguments> {
        let (id, bytes) = self.waiting.remove(&(entry.log, entry.thread))?;
        let signature = self.known.get(&(entry.log, id)).filter(|own| *own.name == *function)?;
        Some(Arguments { parameters: signature.parameters.clone(), bytes })
    }
}
