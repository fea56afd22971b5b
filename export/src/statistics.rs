//! Durations by table and name.

use crate::{Domain, Table};
use graph_model::{Durations, Text};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Statistics {
    tables: BTreeMap<Table, (Durations, FxHashMap<Text, Durations>)>,
}

/// The durations of one name. Times are in nanoseconds.
pub struct Summary<'a> {
    pub name: &'a str,
    pub count: u64,
    pub total: u64,
    pub mean: f64,
    /// Of the total of its list.
    pub percent: f64,
    pub min: u64,
    pub max: u64,
    pub variance: f64,
    pub sum_of_squares: f64,
}

/// The greatest total first.
fn summarise<'a>(
    named: impl Iterator<Item = (&'a str, &'a Durations)> + Clone,
) -> Vec<Summary<'a>> {
    let whole: f64 = named
        .clone()
        .filter_map(|(_, durations)| durations.total())
        .map(|total| total as f64)
        .sum();
    let summary = |(name, durations): (&'a str, &Durations)| {
        Some(Summary {
            name,
            count: durations.count(),
            total: durations.total()?,
            mean: durations.mean()?,
            percent: 100.0 * durations.total()? as f64 / whole.max(1.0),
            min: durations.min()?,
            max: durations.max()?,
            variance: durations.variance()?,
            sum_of_squares: durations.sum_of_squares(),
        })
    };
    let mut summaries: Vec<_> = named.filter_map(summary).collect();
    summaries.sort_by_key(|summary| (Reverse(summary.total), summary.name));
    summaries
}

impl Statistics {
    pub(crate) fn add(&mut self, table: Table, name: &str, ns: u64) {
        let (all, by_name) = self.tables.entry(table).or_default();
        all.add(ns);
        match by_name.get_mut(name) {
            Some(durations) => durations.add(ns),
            None => by_name.entry(name.into()).or_default().add(ns),
        }
    }

    pub fn domains(&self) -> impl Iterator<Item = Domain> {
        self.tables().filter_map(Table::domain)
    }

    pub fn tables(&self) -> impl Iterator<Item = Table> {
        self.tables.keys().copied()
    }

    pub fn by_domain(&self) -> Vec<Summary<'_>> {
        summarise(self.tables.iter().map(|(table, (all, _))| (table.title(), all)))
    }

    pub fn by_name(&self, table: impl Into<Table>) -> Vec<Summary<'_>> {
        let names = self.tables.get(&table.into()).into_iter().flat_map(|(_, by_name)| by_name);
        summarise(names.map(|(name, durations)| (&**name, durations)))
    }
}
