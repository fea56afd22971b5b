//! Addresses in data. A replay must know of them, and a kernel may follow them.

use super::memory::Memories;
use super::output::Output;
use archive::{Event, Id};

impl Memories {
    /// `holder` is the memory in which the address was found, or `None` for a kernel's argument.
    pub fn note_pointer(&mut self, out: &mut Output, id: Id, holder: Option<Id>) {
        let is_from_memory = holder.is_some();
        if let Some(host) = self.on_host(id).filter(|&host| holder.is_some_and(|own| own != host)) {
            self.reachable.insert(host);
        }
        if let Some(memory) =
            self.get_mut(id).filter(|own| own.is_pointed_from_memory < Some(is_from_memory))
        {
            memory.is_pointed_from_memory = Some(is_from_memory);
            out.append(&Event::Pointed { id, addresses: memory.range.clone(), is_from_memory });
        }
    }

    /// Any aligned word that leads into an allocation counts.
    pub fn note_pointers(&mut self, out: &mut Output, holder: Id, bytes: &[u8]) {
        let Some(all) = self.bounds() else { return };
        let mut last = 0..0;
        for word in bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes) {
            if word.wrapping_sub(all.start) <= all.end - all.start
                && !last.contains(&word)
                && let Some((id, _)) = self.around_or_before(word)
            {
                self.note_pointer(out, id, Some(holder));
                last = self.get(id).map_or(0..0, |own| own.range.clone());
            }
        }
    }
}
