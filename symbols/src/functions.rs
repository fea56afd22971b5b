//! The names of functions in a file that has no debug information.

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSymbol, ReadCache, SymbolKind};
use std::fs::File;
use std::ops::Range;
use std::path::Path;

/// Sorted by address.
#[derive(Default)]
pub struct Functions(Vec<(Range<u64>, Box<str>)>);

impl Functions {
    pub fn of(path: &Path) -> Option<Self> {
        let file = ReadCache::new(File::open(path).ok()?);
        let elf = ElfFile64::<Endianness, _>::parse(&file).ok()?;
        let symbols = elf.symbols().chain(elf.dynamic_symbols());
        let functions = symbols.filter(|own| own.kind() == SymbolKind::Text && own.size() > 0);
        let mut all = Vec::from_iter(functions.filter_map(|own| {
            Some((own.address()..own.address().checked_add(own.size())?, own.name().ok()?.into()))
        }));
        all.sort_by_key(|(range, _): &(Range<u64>, _)| range.start);
        Some(Self(all))
    }

    /// A stripped file names few of its functions, so the nearest name is not enough.
    pub fn around(&self, address: u64) -> Option<&str> {
        let after = self.0.partition_point(|(range, _)| range.start <= address);
        let (range, name) = self.0[..after].last()?;
        range.contains(&address).then_some(name)
    }
}
