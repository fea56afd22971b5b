//! Numbers and names as they are shown to people.

use graph_model::{Graph, Process, Site, Source, names};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

const LONGEST_NAME: usize = 56;
const LONGEST_KERNEL_NAME: usize = 40;

pub fn duration(ns: u64) -> String {
    let (unit, scale) = match ns {
        0..1_000 => return format!("{ns} ns"),
        1_000..999_500 => ("us", 1e3),
        999_500..999_500_000 => ("ms", 1e6),
        _ => ("s", 1e9),
    };
    let value = ns as f64 / scale;
    let decimals = if value < 9.995 { 2 } else { usize::from(value < 99.95) };
    format!("{value:.decimals$} {unit}")
}

/// `1 node`, `2 nodes`.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    let ending = if count == 1 {
        ""
    } else if noun.ends_with("ch") || noun.ends_with("ss") {
        "es"
    } else {
        "s"
    };
    format!("{count} {noun}{ending}")
}

/// A program's text on one line, with nothing that a terminal would act on.
pub fn printable(text: &str) -> String {
    let escape = |letter: char| {
        if letter.is_control() { letter.escape_default().to_string() } else { letter.into() }
    };
    text.chars().map(escape).collect()
}

/// A program's text, with nothing that Markdown would act on.
pub fn markdown(text: &str) -> String {
    let escape = |letter: char| match letter {
        '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '~' | '&' | '$' => {
            format!("\\{letter}")
        }
        // A backslash does not keep these from naming a person or an issue. A word joiner does.
        '@' | '#' => format!("\\{letter}\u{2060}"),
        _ => letter.into(),
    };
    printable(text).chars().map(escape).collect()
}

pub fn shortened(name: &str) -> String {
    cut_to(name, LONGEST_NAME)
}

/// A kernel's name, without the parts that say least if it is long.
pub fn brief(name: &str) -> String {
    let brief = names::brief(name, LONGEST_KERNEL_NAME);
    // With no argument left, it may look like many others, so it gets more room.
    shortened(&if brief.ends_with("<…>") { names::brief(name, LONGEST_NAME) } else { brief })
}

/// A long name loses its middle: its two ends say the most.
pub fn cut_to(name: &str, width: usize) -> String {
    fn fitting(characters: impl Iterator<Item = char>, mut room: usize) -> Vec<char> {
        let fits = |letter: &char| {
            room.checked_sub(letter.width().unwrap_or(1)).map(|left| room = left).is_some()
        };
        characters.take_while(fits).collect()
    }
    if name.width() <= width {
        return name.into();
    }
    let end = fitting(name.chars().rev(), width / 3);
    let start = fitting(name.chars(), width - width / 3 - 1);
    start.iter().chain(&['…']).chain(end.iter().rev()).collect()
}

pub fn percent(share: f64) -> String {
    format!("{:.*}%", usize::from(share < 0.0995), 100.0 * share)
}

/// `rank 3`, or `process 4711`.
pub fn who(process: &Process) -> String {
    let origin = &process.origin;
    origin.rank.map_or_else(|| format!("process {}", origin.pid), |rank| format!("rank {rank}"))
}

pub fn node(graph: &Graph, id: u32) -> String {
    let node = &graph.nodes[id as usize];
    let module = node.module().map(|path| format!(" in {}", shortened(path))).unwrap_or_default();
    format!("node {id} ({}{module})", brief(&node.name()))
}

/// With a full stop, unless it ends in a list that was cut.
pub fn ended(sentence: String) -> String {
    if sentence.ends_with('…') { sentence } else { sentence + "." }
}

pub fn capitalized(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}

pub fn place(source: Option<&Source>) -> String {
    source.map_or(String::new(), |source| {
        format!("{}:{}", source.file.rsplit('/').next().unwrap_or_default(), source.line)
    })
}

/// Its line, or else its function.
pub fn site(site: &Site) -> String {
    match (&site.source, &site.function) {
        (None, Some(function)) => brief(function),
        (source, _) => place(source.as_ref()),
    }
}

/// ` at solver.hip:12`, ` in solve`, or nothing.
pub fn at(own: &Site) -> String {
    match site(own) {
        text if text.is_empty() => text,
        text if own.source.is_some() => format!(" at {text}"),
        text => format!(" in {text}"),
    }
}

/// `GPU 0`, `GPUs 0, 1`, or `None` if none of the agents is one.
pub fn gpus<'a>(process: &Process, agents: impl IntoIterator<Item = &'a u16>) -> Option<String> {
    let numbers = agents.into_iter().filter_map(|&agent| Some(process.gpu_number(agent)? as u32));
    let numbers = Vec::from_iter(numbers);
    let plural = if numbers.len() > 1 { "s" } else { "" };
    (!numbers.is_empty()).then(|| format!("GPU{plural} {}", id_list(&numbers, 4)))
}

/// How often something happens in a step, where that is a mean.
pub fn often(count: f64) -> String {
    match count {
        ..0.0095 => "less than once in 100 steps".into(),
        ..0.6 => format!("once in {:.0} steps", 1.0 / count),
        ..1.5 => "once a step".into(),
        _ => format!("{count:.0} times a step"),
    }
}

/// `0-3, 7`, with no more than `most` parts. The ids are in the order in which to show them.
pub fn id_list(ids: &[u32], most: usize) -> String {
    let runs = ids.chunk_by(|&id, &next| id + 1 == next).flat_map(|run| match run {
        [first, _, .., last] => vec![format!("{first}-{last}")],
        _ => run.iter().map(u32::to_string).collect(),
    });
    list(runs, most)
}

pub fn list(items: impl Iterator<Item = String>, most: usize) -> String {
    let items: Vec<_> = items.collect();
    match items.split_at_checked(most) {
        Some((shown, [_, ..])) => format!("{}, …", shown.join(", ")),
        _ => items.join(", "),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_keep_three_digits() {
        let shown = [0, 999, 1_000, 9_996, 99_960, 999_499, 999_500, 2_500_000_000].map(duration);
        assert_eq!(
            shown,
            ["0 ns", "999 ns", "1.00 us", "10.0 us", "100 us", "999 us", "1.00 ms", "2.50 s"]
        );
    }

    #[test]
    fn lists_fold_runs_and_end_early() {
        assert_eq!(id_list(&[0, 1, 2, 3, 7, 8], 9), "0-3, 7, 8");
        assert_eq!(id_list(&[1, 3, 5], 2), "1, 3, …");
    }

    #[test]
    fn a_name_cannot_steer_the_terminal() {
        assert_eq!(printable("a\n\u{1b}[2Jé"), "a\\n\\u{1b}[2Jé");
    }
}
