//! How often a graph was instantiated and updated, and what that changed.

use super::durations::Durations;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use symbols::{Text, names};

/// What a node was told to do.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Parameters {
    pub symbol: Text,
    /// In blocks.
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub destination: u64,
    pub source: u64,
    pub bytes: u64,
    /// Without padding. Their sizes are empty if they are not known.
    pub arguments: Arc<[u8]>,
    pub argument_sizes: Arc<[u32]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Field {
    Kernel,
    Grid,
    Block,
    /// Counted from 0.
    Argument(u32),
    Arguments,
    Destination,
    Source,
    Bytes,
    Enabled,
}

impl fmt::Display for Field {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Argument(index) => write!(out, "argument {index}"),
            other => out.write_str(&format!("{other:?}").to_lowercase()),
        }
    }
}

impl Parameters {
    pub(crate) fn each_argument(&self) -> impl Iterator<Item = &[u8]> {
        let mut rest = &self.arguments[..];
        self.argument_sizes.iter().map_while(move |&size| rest.split_off(..size as usize))
    }

    /// Each field that differs, with its two values. An argument's type is not known, so it is
    /// shown as a hexadecimal number.
    pub(crate) fn differences(&self, new: &Self) -> Vec<(Field, [String; 2])> {
        let mut found = Vec::new();
        let mut compare = |field, differs: bool, show: &dyn Fn(&Self) -> String| {
            found.extend(differs.then(|| (field, [show(self), show(new)])));
        };
        let sizes = |[x, y, z]: [u32; 3]| format!("{x}x{y}x{z}");
        compare(Field::Kernel, self.symbol != new.symbol, &|own| names::short(&own.symbol));
        compare(Field::Grid, self.grid != new.grid, &|own| sizes(own.grid));
        compare(Field::Block, self.block != new.block, &|own| sizes(own.block));
        compare(Field::Destination, self.destination != new.destination, &|own| {
            format!("{:#x}", own.destination)
        });
        compare(Field::Source, self.source != new.source, &|own| format!("{:#x}", own.source));
        compare(Field::Bytes, self.bytes != new.bytes, &|own| own.bytes.to_string());
        let are_known = !self.arguments.is_empty() && !new.arguments.is_empty();
        if self.symbol == new.symbol && are_known && self.arguments != new.arguments {
            compare(Field::Arguments, self.argument_sizes.is_empty(), &|own| value(&own.arguments));
            let pairs = (0..).zip(self.each_argument().zip(new.each_argument()));
            for (index, (old, new)) in pairs.filter(|(_, (old, new))| old != new) {
                found.push((Field::Argument(index), [value(old), value(new)]));
            }
        }
        found
    }
}

/// Where Linux maps memory, a GPU's too. A word outside it is a number.
pub(crate) const ADDRESSES: std::ops::Range<u64> = 1 << 40..1 << 48;

fn value(bytes: &[u8]) -> String {
    if bytes.len() > 8 {
        return format!("{} bytes", bytes.len());
    }
    format!("{:#x}", bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    Update,
    /// It differs from the instantiation before.
    Instantiation,
}

/// All changes to one field of one node.
#[derive(Clone, Debug)]
pub struct Change {
    pub count: u64,
    /// The numbers of the launches that followed the first and the last.
    pub first_launch: u64,
    pub last_launch: u64,
    /// Before and after the last.
    pub values: [String; 2],
    /// The fewest and the most launches between two.
    spacing: Option<[u64; 2]>,
}

impl Change {
    /// The number of launches from each change to the next, if it is always the same.
    pub fn interval(&self) -> Option<u64> {
        self.spacing.filter(|&[fewest, most]| fewest == most && most > 0).map(|[_, most]| most)
    }

    /// Whether both its last values are where memory lies. An argument's type is not known.
    pub fn is_of_address(&self) -> bool {
        let number = |text: &String| u64::from_str_radix(text.strip_prefix("0x")?, 16).ok();
        self.values.iter().all(|text| number(text).is_some_and(|own| ADDRESSES.contains(&own)))
    }

    fn extend(&mut self, later: Self) {
        let between = [later.first_launch.saturating_sub(self.last_launch); 2];
        let spacings = [self.spacing, later.spacing].into_iter().flatten();
        let spacing =
            spacings.fold(between, |[low, high], own| [low.min(own[0]), high.max(own[1])]);
        let (count, first_launch) = (self.count + later.count, self.first_launch);
        *self = Self { count, first_launch, spacing: Some(spacing), ..later };
    }
}

#[derive(Clone, Debug, Default)]
pub struct History {
    /// The calls' times on the host.
    pub instantiations: Durations,
    pub updates: Durations,
    /// From the making of each exec's first new node until it was ready, with the destruction of
    /// the exec before. The collector's own time is not in these, but in the next.
    pub builds: Durations,
    pub build_tracing: Durations,
    pub changes: BTreeMap<(u32, Field, Cause), Change>,
}

impl History {
    pub(crate) fn note(&mut self, key: (u32, Field, Cause), next_launch: u64, values: [String; 2]) {
        let (first_launch, last_launch) = (next_launch, next_launch);
        self.add(key, Change { count: 1, first_launch, last_launch, values, spacing: None });
    }

    fn add(&mut self, key: (u32, Field, Cause), change: Change) {
        match self.changes.get_mut(&key) {
            Some(known) => known.extend(change),
            None => drop(self.changes.insert(key, change)),
        }
    }

    /// `later`'s nodes and launches are numbered on from these.
    pub(crate) fn absorb(&mut self, later: &Self, node: u32, launch: u64) {
        self.instantiations.absorb(&later.instantiations);
        self.updates.absorb(&later.updates);
        self.builds.absorb(&later.builds);
        self.build_tracing.absorb(&later.build_tracing);
        for ((id, field, cause), mut change) in later.changes.clone() {
            change.first_launch += launch;
            change.last_launch += launch;
            self.add((node + id, field, cause), change);
        }
    }
}
