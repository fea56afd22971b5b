//! Text in pieces, of which a summary keeps the most important that fit.

use std::io::{self, Write};

/// With a blank line before it and a hint after it, a summary then has 25.
const SUMMARY_LINES: usize = 23;

struct Section {
    text: Vec<u8>,
    /// The lowest is kept first.
    rank: usize,
    /// The heading without which it makes no sense.
    under: Option<usize>,
}

#[derive(Default)]
pub struct Sections(Vec<Section>);

impl Sections {
    /// Gives its index, for those under it.
    pub fn add(
        &mut self,
        rank: usize,
        under: Option<usize>,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<Option<usize>> {
        let mut text = Vec::new();
        write(&mut text)?;
        let rank = under.map_or(rank, |heading| rank.max(self.0[heading].rank));
        self.0.push(Section { text, rank, under });
        Ok(Some(self.0.len() - 1))
    }

    pub fn write_all(self, out: &mut dyn Write) -> io::Result<()> {
        self.0.iter().try_for_each(|section| out.write_all(&section.text))
    }

    pub fn write_summary(self, out: &mut dyn Write) -> io::Result<()> {
        let mut by_rank = Vec::from_iter(0..self.0.len());
        by_rank.sort_by_key(|&index| self.0[index].rank);
        let (mut is_kept, mut room) = (vec![false; self.0.len()], SUMMARY_LINES);
        for index in by_rank {
            let Section { text, under, .. } = &self.0[index];
            let lines = text.iter().filter(|&&byte| byte == b'\n').count();
            if lines <= room && under.is_none_or(|heading| is_kept[heading]) {
                (is_kept[index], room) = (true, room - lines);
            }
        }
        let mut kept = self.0.iter().zip(is_kept).filter(|(_, is_kept)| *is_kept);
        kept.try_for_each(|(section, _)| out.write_all(&section.text))
    }
}
