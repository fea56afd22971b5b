//! A set of launches, graphs or ranks, as users write it: `0-3,7`.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::str::FromStr;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Numbers(Vec<RangeInclusive<u64>>);

impl Numbers {
    pub fn contains(&self, number: u64) -> bool {
        self.0.iter().any(|range| range.contains(&number))
    }

    /// The lowest that is not among `present`.
    pub fn first_missing(&self, present: &BTreeSet<u64>) -> Option<u64> {
        let missing =
            |range: &RangeInclusive<u64>| range.clone().find(|number| !present.contains(number));
        self.0.iter().filter_map(missing).min()
    }

    pub fn highest(&self) -> u64 {
        self.0.iter().map(|range| *range.end()).max().unwrap_or(0)
    }
}

impl FromStr for Numbers {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let range = |part: &str| {
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            match [first, last].map(|number| number.trim().parse::<u64>()) {
                [Ok(first), Ok(last)] if first <= last => Ok(first..=last),
                [Ok(first), Ok(last)] => {
                    Err(format!("the range runs backwards: write {last}-{first}"))
                }
                _ => Err(format!("{:?} is neither a number nor a range such as 0-3", part.trim())),
            }
        };
        text.split(',').map(range).collect::<Result<_, _>>().map(Self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_and_ranges_are_read_and_mistakes_named() {
        let numbers: Numbers = "0-1, 3,5 - 5".parse().unwrap();
        assert_eq!(Vec::from_iter((0..7).filter(|&number| numbers.contains(number))), [0, 1, 3, 5]);
        for (text, cause) in
            [("3-1", "write 1-3"), ("a", "\"a\" is"), ("-1", "\"-1\""), ("1,,2", "\"\"")]
        {
            assert!(text.parse::<Numbers>().unwrap_err().contains(cause), "{text}");
        }
    }
}
