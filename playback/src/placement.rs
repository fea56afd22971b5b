//! Puts memory at its recorded addresses, so that pointers in data need no translation.

use crate::{Hip, call};
use anyhow::{Result, bail};
use archive::Id;
use bindings::hip::*;
use rangemap::RangeSet;
use rustc_hash::FxHashMap;
use std::ops::Range;

const PAGE: u64 = 4096;

struct Mapping {
    pages: Range<u64>,
    handle: u64,
}

#[derive(Default)]
pub struct Placement {
    /// The pages of each allocation to which data points.
    wanted: FxHashMap<Id, Range<u64>>,
    /// Those that overlap, joined. Each lacks its last byte, so that neighbours stay apart.
    overlaps: RangeSet<u64>,
    /// What is kept free for them.
    held: RangeSet<u64>,
    /// What HIP has reserved for them, likewise without last bytes. It is never freed: HIP forgets
    /// a reservation late and by its address, which would hit the next one there.
    reserved: RangeSet<u64>,
    mappings: FxHashMap<Id, Mapping>,
    /// Their pages. Memory that a capture frees stays mapped, while the recording used it again.
    mapped: RangeSet<u64>,
}

fn without_last_byte(pages: &Range<u64>) -> Range<u64> {
    pages.start..pages.end - 1
}

impl Placement {
    /// Comes before HIP is loaded, which would take some of the addresses.
    pub fn new(pointed: &FxHashMap<Id, Range<u64>>) -> Self {
        let fit = pointed.iter().filter(|(_, own)| !own.is_empty() && own.start % PAGE == 0);
        let wanted = FxHashMap::from_iter(fit.filter_map(|(&id, own)| {
            Some((id, own.start..own.end.checked_next_multiple_of(PAGE)?))
        }));
        let overlaps = wanted.values().map(without_last_byte).collect();
        let mut placement = Self { overlaps, ..Self::default() };
        wanted.values().for_each(|pages| placement.hold(pages));
        Self { wanted, ..placement }
    }

    fn hold(&mut self, pages: &Range<u64>) {
        for gap in Vec::from_iter(self.held.gaps(pages)) {
            let flags = libc::MAP_PRIVATE
                | libc::MAP_ANONYMOUS
                | libc::MAP_NORESERVE
                | libc::MAP_FIXED_NOREPLACE;
            let length = (gap.end - gap.start) as usize;
            // SAFETY: with that flag, nothing that is mapped is touched.
            if unsafe { libc::mmap(gap.start as _, length, libc::PROT_NONE, flags, -1, 0) } as u64
                == gap.start
            {
                self.held.insert(gap);
            }
        }
    }

    fn release(&mut self, pages: Range<u64>) -> Option<Range<u64>> {
        self.held.gaps(&pages).next().is_none().then_some(())?;
        // SAFETY: these pages are the placement's own, and hold nothing.
        unsafe { libc::munmap(pages.start as _, (pages.end - pages.start) as usize) };
        self.held.remove(pages.clone());
        Some(pages)
    }

    /// Frees the recorded pages of a reservation of the program's, if they have been held.
    pub fn hand_over(&mut self, id: Id) -> Option<Range<u64>> {
        self.release(self.wanted.get(&id)?.clone())
    }

    /// With those of later allocations that overlap them, since no mapping spans two reservations.
    fn reserve(&mut self, hip: Hip, pages: &Range<u64>) -> Option<()> {
        let (held, joined) = (self.held.get(&pages.start)?, self.overlaps.get(&pages.start)?);
        let all = held.start.max(joined.start)..held.end.min(joined.end + 1);
        let all = self.release(Some(all).filter(|all| all.end >= pages.end)?)?;
        let (size, mut start) = (all.end - all.start, 0_u64);
        // SAFETY: the result has a place, and only what was just reserved is freed.
        let outcome = hip.beside_captures(|| unsafe {
            call!(hip, hipMemAddressReserve(&raw mut start, size, 0_usize, all.start, 0_u64))?;
            if start != all.start {
                call!(hip, hipMemAddressFree(start, size))?;
                bail!("the address is taken");
            }
            Ok(())
        });
        outcome.inspect_err(|_| self.hold(&all)).ok()?;
        self.reserved.insert(without_last_byte(&all));
        Some(())
    }

    /// The allocation's address, if the thread's device now has it there.
    pub fn allocate(&mut self, hip: Hip, id: Id) -> Option<u64> {
        let pages = self.wanted.get(&id)?.clone();
        if self.reserved.gaps(&without_last_byte(&pages)).next().is_some() {
            self.reserve(hip, &pages)?;
        }
        let start = pages.start;
        self.mapped.gaps(&pages).eq([pages.clone()]).then_some(())?;
        let mapping = hip.beside_captures(|| Mapping::new(hip, pages.clone())).ok()?;
        self.mapped.insert(pages);
        self.mappings.insert(id, mapping);
        Some(start)
    }

    pub fn is_empty(&self) -> bool {
        self.mappings.is_empty()
    }

    pub fn has(&self, id: Id) -> bool {
        self.mappings.contains_key(&id)
    }

    /// # Safety
    /// No work in flight uses it.
    pub unsafe fn free(&mut self, hip: Hip, id: Id) -> Result<()> {
        let wanted = self.wanted.remove(&id);
        let Some(Mapping { pages, handle }) = self.mappings.remove(&id) else {
            wanted.inspect(|pages| self.hold(pages));
            return Ok(());
        };
        self.mapped.remove(pages.clone());
        // SAFETY: the caller's promise.
        hip.beside_captures(|| unsafe {
            call!(hip, hipMemUnmap(pages.start, pages.end - pages.start))?;
            call!(hip, hipMemRelease(handle))
        })
    }
}

impl Mapping {
    /// In reserved pages. After an error, nothing is left of it.
    fn new(hip: Hip, pages: Range<u64>) -> Result<Self> {
        let (start, size, mut handle) = (pages.start, pages.end - pages.start, 0_u64);
        let location = |id| hipMemLocation { type_: hipMemLocationTypeDevice, id };
        let (device, devices) = (hip.device()?, hip.device_count()?);
        // SAFETY: zeros are valid properties, each result has a place, and the rest is HIP's own.
        unsafe {
            let properties = hipMemAllocationProp {
                type_: hipMemAllocationTypePinned,
                location: location(device),
                ..std::mem::zeroed()
            };
            let allow = |id| {
                let access = hipMemAccessDesc {
                    location: location(id),
                    flags: hipMemAccessFlagsProtReadWrite,
                };
                call!(hip, hipMemSetAccess(start, size, &raw const access, 1_usize))
            };
            call!(hip, hipMemCreate(&raw mut handle, size, &raw const properties, 0_u64))?;
            let mapped =
                call!(hip, hipMemMap(start, size, 0_usize, handle, 0_u64)).and_then(|()| {
                    allow(device).inspect_err(|_| drop(call!(hip, hipMemUnmap(start, size))))
                });
            mapped.inspect_err(|_| drop(call!(hip, hipMemRelease(handle))))?;
            // A device that cannot have it was no peer in the recording either.
            (0..devices).filter(|&other| other != device).for_each(|other| drop(allow(other)));
        }
        Ok(Self { pages, handle })
    }
}
