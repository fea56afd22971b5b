//! A call's blocks, with this run's handles and addresses in them.

use anyhow::{Context, Result};
use archive::Link;

/// A newer HIP may read a longer structure than the one that was recorded.
const SPARE_BYTES: usize = 64;

pub struct Blocks(Vec<(Box<[u128]>, usize)>);

impl Blocks {
    pub fn new(recorded: &[Vec<u8>]) -> Self {
        let aligned = |bytes: &Vec<u8>| {
            let mut words = vec![0; (bytes.len() + SPARE_BYTES) / 16].into_boxed_slice();
            zerocopy::IntoBytes::as_mut_bytes(&mut *words)[..bytes.len()].copy_from_slice(bytes);
            (words, bytes.len())
        };
        Self(recorded.iter().map(aligned).collect())
    }

    fn bytes(&mut self, block: usize) -> Option<&mut [u8]> {
        let (words, length) = self.0.get_mut(block)?;
        Some(&mut zerocopy::IntoBytes::as_mut_bytes(&mut **words)[..*length])
    }

    /// HIP may write there, so the address is exposed.
    pub fn address(&mut self, block: u32) -> Result<u64> {
        let bytes = self.bytes(block as usize).context("it points to a block that it lacks")?;
        Ok(bytes.as_mut_ptr().expose_provenance() as u64)
    }

    fn word(&mut self, block: usize, offset: usize) -> Result<&mut [u8; 8]> {
        let word = self.bytes(block).and_then(|bytes| bytes.get_mut(offset..)?.first_chunk_mut());
        word.context("a link lies outside its block")
    }

    pub fn at(&mut self, link: &Link) -> Result<u64> {
        self.word(link.block as usize, link.offset as usize).map(|word| u64::from_le_bytes(*word))
    }

    pub fn set_at(&mut self, link: &Link, value: u64) -> Result<()> {
        self.word(link.block as usize, link.offset as usize).map(|word| *word = value.to_le_bytes())
    }

    pub fn argument(&mut self, index: usize) -> Result<u64> {
        self.word(index, 0).map(|word| u64::from_le_bytes(*word))
    }

    pub fn set_argument(&mut self, index: usize, value: u64) -> Result<()> {
        self.word(index, 0).map(|word| *word = value.to_le_bytes())
    }

    pub fn first(&self, count: usize) -> Vec<&[u8]> {
        let all = self.0.iter().take(count);
        all.map(|(words, length)| &zerocopy::IntoBytes::as_bytes(&**words)[..*length]).collect()
    }
}
