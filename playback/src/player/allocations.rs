//! Follows the calls that make and free memory, and makes those itself that must give the recorded address.

use super::Player;
use crate::arguments::Blocks;
use crate::memory::Part;
use crate::{call, lock};
use anyhow::{Context, Result};
use archive::{Call, Id, MemoryKind, Target};
use bindings::hip::{hipMemAccessDesc, hipMemAccessFlagsProtReadWrite};
use std::ops::Range;

const FREES: [&str; 5] =
    ["hipFree", "hipFreeAsync", "hipHostFree", "hipFreeHost", "hipMemAddressFree"];

fn new_memory(call: &Call) -> Option<(Id, u64, MemoryKind)> {
    call.links.iter().find_map(|link| match link.target {
        Target::NewMemory { id, size, kind, .. } => Some((id, size, kind)),
        _ => None,
    })
}

impl Player {
    /// Returns whether the call has been dealt with, so that HIP must not get it.
    pub(super) fn place(
        &mut self,
        number: u64,
        call: &Call,
        blocks: &mut Blocks,
        stream: u64,
    ) -> Result<bool> {
        let (hip, name) = (self.hip, call.function.as_str());
        match new_memory(call) {
            Some((id, _, MemoryKind::Reserved)) => {
                blocks
                    .set_argument(3, self.placement.hand_over(id).map_or(0, |pages| pages.start))?;
            }
            // Virtual memory cannot have the flags that this call may give.
            Some(_)
                if name == "hipExtMallocWithFlags"
                    && call.blocks.get(2).is_some_and(|flags| flags[..] != [0; 4]) => {}
            Some((id, size, MemoryKind::Device | MemoryKind::StreamOrdered)) => {
                let Some(start) = self.placement.allocate(hip, id) else { return Ok(false) };
                self.allocated(call, id, start..start + size, MemoryKind::Device, stream)?;
                return Ok(true);
            }
            _ => {}
        }
        let Some((id, _)) =
            call.known_at(0).filter(|&(id, _)| FREES.contains(&name) && self.placement.has(id))
        else {
            return Ok(false);
        };
        if name == "hipFreeAsync" && hip.is_capturing(stream)? {
            return Ok(true);
        }
        // SAFETY: the stream is the call's own. HIP too frees only when the work is done.
        let wait = || unsafe {
            match name {
                "hipFreeAsync" => call!(hip, hipStreamSynchronize(stream)),
                _ => call!(hip, hipDeviceSynchronize()),
            }
        };
        self.watchdog.guard(number, "hipFree", || hip.beside_captures(wait))?;
        self.forget(|part| part.id == id).map(|()| true)
    }

    pub(super) fn allocated(
        &mut self,
        call: &Call,
        id: Id,
        addresses: Range<u64>,
        kind: MemoryKind,
        stream: u64,
    ) -> Result<()> {
        self.values.insert(id, addresses.start);
        let is_on_host = kind == MemoryKind::Shared;
        if is_on_host {
            lock(self.host).add_shared(id, addresses.clone());
        }
        let owner = call.used().next().filter(|_| call.function == "hipModuleGetGlobal");
        if owner.is_some() || !matches!(kind, MemoryKind::Given | MemoryKind::Reserved) {
            let device = self.hip.device()?;
            self.memory.add(Part {
                id,
                offset: 0,
                addresses: addresses.clone(),
                is_on_host,
                device,
                owner,
            });
        }
        if self.options.memory.zero_init {
            // SAFETY: the call has just allocated it.
            unsafe { self.memory.zero(self.hip, addresses, kind, stream) }?;
        }
        Ok(())
    }

    pub(super) fn forget(&mut self, is_gone: impl Fn(&Part) -> bool) -> Result<()> {
        for (_, part) in Vec::from_iter(self.memory.parts.extract_if(.., |_, part| is_gone(part))) {
            // SAFETY: the call that frees it has waited.
            unsafe { self.placement.free(self.hip, part.id) }?;
        }
        Ok(())
    }

    /// ROCr 6.4 crashes at exit if virtual memory is still mapped.
    pub fn unmap_all(&mut self) -> Result<()> {
        if self.calls.open_captures > 0
            || self.memory.mappings.is_empty() && self.placement.is_empty()
        {
            return Ok(());
        }
        self.wait_for_devices(self.survey.events)?;
        for (start, size) in std::mem::take(&mut self.memory.mappings) {
            // SAFETY: no work is in flight, and no call follows.
            unsafe { call!(self.hip, hipMemUnmap(start, size)) }?;
        }
        self.forget(|_| true)
    }

    /// For a call that has succeeded.
    pub(super) fn follow_memory(
        &mut self,
        call: &Call,
        blocks: &mut Blocks,
        stream: u64,
    ) -> Result<()> {
        let name = call.function.as_str();
        if name == "hipMemCreate" {
            self.memory.fresh_handles.extend(call.made());
        }
        let Some((id, offset)) = call.known_at(0) else { return Ok(()) };
        let mut addresses = || -> Result<_> {
            let start = blocks.argument(0)?;
            Ok(start..start.checked_add(blocks.argument(1)?).context("its size is absurd")?)
        };
        match name {
            "hipMemMap" => {
                let (addresses, device) = (addresses()?, self.hip.device()?);
                self.memory.mappings.insert(addresses.start, addresses.end - addresses.start);
                if call
                    .known_at(3)
                    .is_some_and(|(handle, _)| self.memory.fresh_handles.remove(&handle))
                {
                    self.memory.fresh_parts.insert(addresses.start);
                }
                self.memory.add(Part {
                    id,
                    offset: offset as u64,
                    addresses,
                    is_on_host: false,
                    device,
                    owner: None,
                });
            }
            "hipMemSetAccess" => {
                let (addresses, device) = (addresses()?, self.hip.device()?);
                let writable =
                    [device as u32, hipMemAccessFlagsProtReadWrite].map(u32::to_le_bytes).concat();
                let mut list = call
                    .blocks
                    .last()
                    .into_iter()
                    .flat_map(|own| own.chunks(size_of::<hipMemAccessDesc>()));
                let may_zero =
                    self.options.memory.zero_init && list.any(|own| own.ends_with(&writable));
                let parts = Vec::from_iter(
                    self.memory.parts.range(addresses).map(|(_, own)| own.addresses.clone()),
                );
                for part in parts.into_iter().filter(|_| may_zero) {
                    if self.memory.fresh_parts.remove(&part.start) {
                        // SAFETY: nothing has used it yet.
                        unsafe { self.memory.zero(self.hip, part, MemoryKind::Device, 0) }?;
                    }
                }
            }
            "hipMemUnmap" => {
                for (start, _) in self.memory.mappings.extract_if(addresses()?, |_, _| true) {
                    self.memory.parts.remove(&start);
                }
            }
            "hipModuleUnload" => self.forget(|part| part.owner == Some(id))?,
            "hipFreeAsync" if self.hip.is_capturing(stream)? => {}
            _ if FREES.contains(&name) => {
                self.memory.parts.remove(&blocks.argument(0)?);
                // SAFETY: HIP has freed it, so this only holds its addresses again.
                unsafe { self.placement.free(self.hip, id) }?;
            }
            _ => {}
        }
        Ok(())
    }
}
