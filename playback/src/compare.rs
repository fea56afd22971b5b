//! Compares one buffer, which may come in parts.

use crate::options::{Comparison, Element};
use half::{bf16, f16};

#[derive(Clone, Copy)]
pub struct Tolerance {
    pub absolute: f64,
    pub relative: f64,
    pub element: Element,
}

impl Comparison {
    pub fn tolerance(&self) -> Option<Tolerance> {
        (!self.exact && self.atol.or(self.rtol).is_some()).then(|| Tolerance {
            absolute: self.atol.unwrap_or(0.0),
            relative: self.rtol.unwrap_or(0.0),
            element: self.element,
        })
    }
}

impl Element {
    fn size(self) -> usize {
        match self {
            Self::F64 => 8,
            Self::F32 => 4,
            Self::F16 | Self::Bf16 => 2,
        }
    }

    fn value(self, bytes: &[u8]) -> Option<f64> {
        Some(match self {
            Self::F64 => f64::from_le_bytes(bytes.try_into().ok()?),
            Self::F32 => f32::from_le_bytes(bytes.try_into().ok()?).into(),
            Self::F16 => f16::from_le_bytes(bytes.try_into().ok()?).into(),
            Self::Bf16 => bf16::from_le_bytes(bytes.try_into().ok()?).into(),
        })
    }
}

impl Tolerance {
    fn allows(&self, recorded: &[u8], replayed: &[u8]) -> bool {
        let values = self.element.value(recorded).zip(self.element.value(replayed));
        values.is_some_and(|(recorded, replayed)| {
            let allowed = self.absolute + self.relative * recorded.abs();
            recorded.is_finite() && (recorded - replayed).abs() <= allowed
        })
    }
}

#[derive(Debug, PartialEq)]
pub struct Difference {
    pub offset: u64,
    pub recorded: u8,
    pub replayed: u8,
}

#[derive(Default)]
pub struct Outcome {
    pub bytes: u64,
    pub differing_bytes: u64,
    pub first: Option<Difference>,
    pub needed_tolerance: bool,
}

impl Outcome {
    pub fn add(&mut self, recorded: &[u8], replayed: &[u8], tolerance: Option<Tolerance>) {
        let (start, size) = (self.bytes, tolerance.map_or(64, |limit| limit.element.size()));
        self.bytes += recorded.len() as u64;
        if recorded == replayed {
            return;
        }
        let elements =
            (start..).step_by(size).zip(recorded.chunks(size).zip(replayed.chunks(size)));
        for (start, (recorded, replayed)) in elements.filter(|(_, (one, other))| one != other) {
            if tolerance.is_some_and(|tolerance| tolerance.allows(recorded, replayed)) {
                self.needed_tolerance = true;
                continue;
            }
            for ((offset, &recorded), &replayed) in (start..).zip(recorded).zip(replayed) {
                if recorded != replayed {
                    self.differing_bytes += 1;
                    self.first.get_or_insert(Difference { offset, recorded, replayed });
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn differing(recorded: f32, replayed: f32, absolute: f64, relative: f64) -> bool {
        let mut outcome = Outcome::default();
        let tolerance = Tolerance { absolute, relative, element: Element::F32 };
        outcome.add(&recorded.to_le_bytes(), &replayed.to_le_bytes(), Some(tolerance));
        outcome.first.is_some()
    }

    #[test]
    fn a_tolerance_covers_near_numbers_and_nothing_that_is_no_number() {
        assert!(!differing(100.0, 100.5, 0.0, 0.01) && !differing(0.0, 0.5, 0.5, 0.0));
        assert!(differing(100.0, 102.0, 0.0, 0.01) && differing(0.0, 0.6, 0.5, 0.0));
        assert!(differing(1.0, f32::NAN, 1e30, 1.0) && differing(f32::INFINITY, 1.0, 0.0, 0.1));
        assert!(!differing(f32::NAN, f32::NAN, 0.0, 0.0));
    }

    #[test]
    fn offsets_count_across_parts() {
        let mut outcome = Outcome::default();
        outcome.add(&[1; 100], &[1; 100], None);
        outcome.add(&[1, 2, 3], &[1, 7, 8], None);
        assert_eq!(outcome.first, Some(Difference { offset: 101, recorded: 2, replayed: 7 }));
        assert_eq!((outcome.bytes, outcome.differing_bytes), (103, 2));
    }
}
