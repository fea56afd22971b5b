//! Puts memory at its recorded addresses, so that pointers in data need no translation.

use crate::{Hip, call};
use anyhow::{Result, ensure};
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
    /// What is kept free for them.
    held: RangeSet<u64>,
    mappings: FxHashMap<Id, Mapping>,
}

impl Placement {
    /// Comes before HIP is loaded, which would take some of the addresses.
    pub fn new(pointed: &FxHashMap<Id, Range<u64>>) -> Self {
        let fit = pointed.iter().filter(|(_, own)| !own.is_empty() && own.start % PAGE == 0);
        let pages = fit.filter_map(|(&id, own)| {
            Some((id, own.start..own.end.checked_next_multiple_of(PAGE)?))
        });
        let mut placement = Self { wanted: pages.collect(), ..Self::default() };
        Vec::from_iter(placement.wanted.values().cloned())
            .iter()
            .for_each(|pages| placement.hold(pages));
        placement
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

    /// Frees the allocation's recorded pages for HIP to reserve, if they have been held.
    pub fn hand_over(&mut self, id: Id) -> Option<Range<u64>> {
        let pages =
            self.wanted.get(&id).filter(|own| self.held.gaps(own).next().is_none())?.clone();
        // SAFETY: these pages are the placement's own, and hold nothing.
        unsafe { libc::munmap(pages.start as _, (pages.end - pages.start) as usize) };
        self.held.remove(pages.clone());
        Some(pages)
    }

    /// The allocation's address, if the thread's device now has it there.
    pub fn allocate(&mut self, hip: Hip, id: Id) -> Option<u64> {
        let mut mapping = Mapping { pages: self.hand_over(id)?, handle: 0 };
        let start = mapping.pages.start;
        if hip.beside_captures(|| mapping.make(hip)).is_err() {
            self.hold(&mapping.pages);
            return None;
        }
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
        if let Some(Mapping { pages, handle }) = self.mappings.remove(&id) {
            let size = pages.end - pages.start;
            // SAFETY: the caller's promise.
            hip.beside_captures(|| unsafe {
                call!(hip, hipMemUnmap(pages.start, size))?;
                call!(hip, hipMemRelease(handle))?;
                call!(hip, hipMemAddressFree(pages.start, size))
            })?;
        }
        self.wanted.remove(&id).inspect(|pages| self.hold(pages));
        Ok(())
    }
}

impl Mapping {
    /// After an error, nothing is left of it.
    fn make(&mut self, hip: Hip) -> Result<()> {
        let (start, size, mut reserved) =
            (self.pages.start, self.pages.end - self.pages.start, 0_u64);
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
            call!(hip, hipMemAddressReserve(&raw mut reserved, size, 0_usize, start, 0_u64))?;
            let mut map = || {
                ensure!(reserved == start, "the address is taken");
                call!(hip, hipMemCreate(&raw mut self.handle, size, &raw const properties, 0_u64))?;
                let mapped = call!(hip, hipMemMap(start, size, 0_usize, self.handle, 0_u64))
                    .and_then(|()| {
                        allow(device).inspect_err(|_| drop(call!(hip, hipMemUnmap(start, size))))
                    });
                mapped.inspect_err(|_| drop(call!(hip, hipMemRelease(self.handle))))
            };
            map().inspect_err(|_| drop(call!(hip, hipMemAddressFree(reserved, size))))?;
            // A device that cannot have it was no peer in the recording either.
            (0..devices).filter(|&other| other != device).for_each(|other| drop(allow(other)));
        }
        Ok(())
    }
}
