//! What a loop's numbers come to, in sentences.

use crate::answers::Answer;
use crate::loops::{Loop, Shown};
use crate::options::Detail;
use crate::structure::{self, Shared};
use crate::summary::Summary;
use crate::words::{brief, counted, duration, ended, list, often, percent, who};
use graph_model::{ActionKind, GroupBy, Obstacle, Part, Passage, SlowStep};
use std::collections::BTreeMap;

pub fn title(shown: &Shown) -> String {
    let steps = shown.own.steps;
    let [median, p99, max] =
        [0.5, 0.99, 1.0].map(|share| duration(steps.times.quantile(share).unwrap_or(0)));
    let range = steps.range.as_ref().map(|name| format!(" marked {name}")).unwrap_or_default();
    let whose =
        (shown.ranks > 1).then(|| format!(", in {} of {}", who(shown.own.process), shown.ranks));
    format!(
        "{}{range}{}: a step takes {median} (median; p99 {p99}, longest {max})",
        counted(steps.count, "step"),
        whose.unwrap_or_default()
    )
}

pub fn part_name(part: Part) -> &'static str {
    match part {
        Part::WholeLaunches => "launches timed as wholes",
        Part::Gaps => "gaps inside graphs",
        Part::Changes => "updates and rebuilds",
        Part::Tracing => "dagprof's own work",
        Part::Host => "waiting for the host",
        other => other.name(),
    }
}

pub fn answers(shown: &Shown, summaries: &[Summary], detail: Detail) -> Vec<Answer> {
    let own = shown.own;
    let all = [
        ("Time", vec![parts(own)]),
        ("Kernels", Vec::from_iter(kernels(own, summaries))),
        (
            "Blocks",
            structure::in_steps(own, summaries)
                .iter()
                .take(detail.at_most(1).min(3))
                .map(Shared::sentence)
                .collect(),
        ),
        ("Slow", slow_steps(own, detail.at_most(1).min(3))),
        ("Graph", Vec::from_iter(graph_prospect(own))),
        ("Sequence", vec![ended(sequence(own, &own.steps.passages(), detail.at_most(8).min(12)))]),
        ("Warm-up", Vec::from_iter(warm_up(own))),
        ("Unknown", unknowns(own)),
    ];
    all.into_iter().filter(|(_, sentences)| sentences.iter().any(|own| own.len() > 1)).collect()
}

fn parts(own: Loop) -> String {
    let parts = own.steps.median_parts();
    let mut named = Vec::from_iter(Part::ALL.into_iter().filter(|&part| parts[part] > 0));
    named.sort_by_key(|&part| std::cmp::Reverse(parts[part]));
    let share = |part| percent(parts[part] as f64 / parts.total() as f64);
    let each = named
        .into_iter()
        .map(|part| format!("{} {} ({})", duration(parts[part]), part_name(part), share(part)));
    list(each, usize::MAX) + "."
}

/// Each one's time in a step, in graphs and outside, the longest first.
pub fn kernel_times(own: Loop, summaries: &[Summary]) -> Vec<(String, u64)> {
    let mut times = BTreeMap::<String, f64>::new();
    for summary in summaries {
        let (graph, launches) = (summary.graph(), own.launches_of(summary));
        for group in (launches > 0.0).then(|| graph.groups(GroupBy::Kernel)).into_iter().flatten() {
            let medians =
                group.nodes.iter().filter_map(|&id| graph.nodes[id as usize].times.median());
            let ns = medians.map(|ns| ns as f64 * launches).sum::<f64>();
            group.key.into_iter().for_each(|name| *times.entry(brief(&name)).or_default() += ns);
        }
    }
    for (id, action, totals) in own.steps.usual_actions() {
        if action.kind.is_on_gpu() && action.kind != ActionKind::Launch {
            *times.entry(own.name(id)).or_default() += own.steps.per_step(totals.time);
        }
    }
    let mut times = Vec::from_iter(
        times.into_iter().map(|(name, ns)| (name, ns as u64)).filter(|own| own.1 > 0),
    );
    times.sort_by_key(|&(_, ns)| std::cmp::Reverse(ns));
    times
}

fn kernels(own: Loop, summaries: &[Summary]) -> Option<String> {
    let times = kernel_times(own, summaries);
    let each = times.iter().map(|(name, ns)| format!("{} {name}", duration(*ns)));
    (times.len() > 1).then(|| ended(list(each, 3)))
}

pub fn sequence(own: Loop, passages: &[Passage], mut most: usize) -> String {
    sequence_within(own, passages, &mut most)
}

/// Nested passages share the names that are `left`.
fn sequence_within(own: Loop, passages: &[Passage], left: &mut usize) -> String {
    let mut words = Vec::new();
    for passage in passages {
        if *left == 0 {
            words.push("…".into());
            break;
        }
        words.push(match passage {
            Passage::Once(id) => {
                *left -= 1;
                own.name(*id)
            }
            Passage::Repeated(count, inner) if inner.len() == 1 => {
                format!("{count} × {}", sequence_within(own, inner, left))
            }
            Passage::Repeated(count, inner) => {
                format!("{count} × ({})", sequence_within(own, inner, left))
            }
        });
    }
    words.join(", ")
}

pub fn slow_step(own: Loop, slow: &SlowStep) -> String {
    let cause = slow.action.map(|(id, more)| {
        let is_late = slow.part == Part::Host && own.action(id).kind.is_on_gpu();
        let relation = match own.action(id).kind.is_blocking() {
            true => "around",
            false if is_late => "before",
            false => "in",
        };
        let extra = (more >= 0.5 && !is_late && own.action(id).kind.is_on_gpu())
            .then(|| format!(", which ran {} more", counted(more.round() as u64, "time")));
        format!(", {relation} {}{}", own.name_and_site(id), extra.unwrap_or_default())
    });
    format!(
        "Step {} took {}: {} more {}{}.",
        slow.step.number,
        duration(slow.step.span.duration()),
        duration(slow.excess),
        if slow.part == Part::Host {
            part_name(slow.part).into()
        } else {
            format!("in {}", part_name(slow.part))
        },
        cause.unwrap_or_default()
    )
}

fn slow_steps(own: Loop, most: usize) -> Vec<String> {
    let mut sentences =
        Vec::from_iter(own.steps.slow_steps().iter().take(most).map(|slow| slow_step(own, slow)));
    let rest = own.steps.slow_count().saturating_sub(sentences.len() as u64);
    if let Some(last) = sentences.last_mut().filter(|_| rest > 0) {
        *last += &format!(
            " {} slow too.",
            if rest == 1 { "1 other is".into() } else { format!("{rest} others are") }
        );
    }
    sentences
}

pub fn obstacle(own: Loop, obstacle: Obstacle) -> String {
    match obstacle {
        Obstacle::Call(id) => {
            let count = own.steps.per_step(own.steps.usual.actions[&id].count);
            format!("{} ({})", own.name_and_site(id), often(count))
        }
        Obstacle::DefaultStream => "work on the default stream".into(),
        Obstacle::Resized(id) => format!("the changing grid of {}", own.name_and_site(id)),
    }
}

/// Would a graph help?
fn graph_prospect(own: Loop) -> Option<String> {
    let finding = (!own.steps.has_graphs()).then(|| own.steps.graph_finding())?;
    let saving = match finding.matters_in(own.median()) {
        true => format!("A graph would save up to {} a step.", duration(finding.saves)),
        false => "A graph alone would save under 1% of a step.".into(),
    };
    let obstacles =
        list(own.steps.capture_obstacles().into_iter().map(|each| obstacle(own, each)), 4);
    let capture = match obstacles.is_empty() {
        true if !own.steps.has_calls => {
            "The trace lacks the calls that could stop its capture.".into()
        }
        true => "Nothing that was seen would stop its capture.".into(),
        false => ended(format!("In the way of its capture: {obstacles}")),
    };
    Some(format!("{saving} {capture}"))
}

fn warm_up(own: Loop) -> Option<String> {
    let (count, time) = (own.steps.warm_up.count(), duration(own.steps.warm_up.total()?));
    Some(match count {
        1 => format!("The first step took {time}, and is in no figure above."),
        _ => format!("The first {count} steps took {time}, and are in no figure above."),
    })
}

fn unknowns(own: Loop) -> Vec<String> {
    let steps = own.steps;
    // The last step of a loop never has a time.
    let untimed = steps.count - steps.times.count() - steps.warm_up.count();
    let all = [
        (untimed > 1).then(|| {
            format!("{untimed} steps have no time: each ends a loop, or tracing disturbed it.")
        }),
        (steps.other_loops > steps.times.total().unwrap_or(0) / 10).then(|| {
            format!("Other loops took {}. --from and --to choose one.", duration(steps.other_loops))
        }),
        (own.process.is_foreign && !steps.has_calls).then(|| {
            "The file has no HIP calls, so all idle time counts as waiting for the host.".into()
        }),
    ];
    all.into_iter().flatten().collect()
}
