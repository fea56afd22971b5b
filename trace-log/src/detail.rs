//! In how many of a graph's launches the nodes are timed. The others are timed as wholes.

use std::fmt;
use std::str::FromStr;

pub const DETAIL_VARIABLE: &str = "DAGPROF_GRAPH_DETAIL";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct GraphDetail {
    /// Of each exec, starting with its first. 0 is none, and the greatest is [`AUTO`](Self::AUTO).
    pub every_nth_launch: u32,
}

impl GraphDetail {
    pub const NODES: Self = Self { every_nth_launch: 1 };
    pub const AUTO: Self = Self { every_nth_launch: u32::MAX };

    pub fn times_nodes_of(self, launch: u64) -> bool {
        if self == Self::AUTO {
            // In runs, since CUDA pays for each change. Early ones serve short programs.
            return matches!(launch, ..5 | 64..67 | 256..259) || launch % 1024 < 3;
        }
        launch.checked_rem(self.every_nth_launch.into()) == Some(0)
    }
}

impl Default for GraphDetail {
    fn default() -> Self {
        Self::NODES
    }
}

impl FromStr for GraphDetail {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let every_nth_launch = match &*text.trim().to_lowercase() {
            "nodes" | "" => Some(1),
            "launch" => Some(0),
            "auto" => return Ok(Self::AUTO),
            other => other
                .strip_prefix("sample:")
                .and_then(|count| count.trim().parse().ok())
                .filter(|&count| count > 0)
                .map(|count: u32| count.min(u32::MAX - 1)),
        };
        let expected = "expected auto, nodes, launch, or sample:N with a whole N from 1 up";
        every_nth_launch.map(|every_nth_launch| Self { every_nth_launch }).ok_or(expected)
    }
}

impl fmt::Display for GraphDetail {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.every_nth_launch {
            0 => out.write_str("launch"),
            1 => out.write_str("nodes"),
            u32::MAX => out.write_str("auto"),
            nth => write!(out, "sample:{nth}"),
        }
    }
}
