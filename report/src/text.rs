//! The report for a terminal: for each graph the answers, then the tables.

use crate::answers::{answers, title};
use crate::options::{Detail, TextOptions, heaviest};
use crate::style::{HEADING, PLAIN, WARNING};
use crate::summary::Summary;
use crate::words::{counted, id_list, shortened, who};
use crate::{Report, completeness, tables};
use graph_model::Process;
use std::io::{self, Write};

pub fn write_text(report: &Report, options: TextOptions, out: &mut dyn Write) -> io::Result<()> {
    let (style, is_whole, is_job) = (options.style, report.is_whole(), report.is_job());
    if !is_whole && options.detail == Detail::Full {
        style.line(
            WARNING,
            "This trace is incomplete. Its last lines say what is missing.",
            out,
        )?;
        writeln!(out)?;
    }
    let summaries = report.summaries(is_job);
    let command = |process: &Process| shortened(&process.origin.command.join(" "));
    if is_job {
        let mut ranks =
            Vec::from_iter(report.processes.iter().filter_map(|process| process.origin.rank));
        ranks.sort_unstable();
        ranks.dedup();
        let heading = format!(
            "Ranks {}: {}",
            id_list(&ranks, 8),
            command(
                summaries.first().map_or(&report.processes[0], |summary| summary.first().process)
            )
        );
        style.line(HEADING, &heading, out)?;
        writeln!(out)?;
        write_graphs(summaries.iter(), options, out)?;
    }
    for process in &report.processes {
        if !is_job {
            let rank = process.origin.rank.map_or(String::new(), |rank| format!(", rank {rank}"));
            style.line(
                HEADING,
                &format!("Process {}{rank}: {}", process.origin.pid, command(process)),
                out,
            )?;
            writeln!(out)?;
            write_graphs(
                summaries.iter().filter(|summary| std::ptr::eq(summary.first().process, process)),
                options,
                out,
            )?;
        }
        if !process.plain_work.is_empty() {
            let whose = if is_job { format!(", {}", who(process)) } else { String::new() };
            style.line(HEADING, &format!("Outside graphs{whose}"), out)?;
            tables::write_plain_work(process, options, out)?;
            writeln!(out)?;
        } else if process.graphs.is_empty() && !is_job {
            writeln!(out, "No graph and no dispatch.\n")?;
        }
        for (function, &count) in &process.failed_calls {
            style.line(PLAIN, &format!("{function} failed {}.", counted(count, "time")), out)?;
            writeln!(out)?;
        }
    }
    let looks =
        [if is_whole { PLAIN } else { WARNING }].into_iter().chain(std::iter::repeat(PLAIN));
    let sentences = completeness::sentences(report, options.detail);
    sentences.iter().zip(looks).try_for_each(|(sentence, look)| style.line(look, sentence, out))
}

fn write_graphs<'a>(
    summaries: impl Iterator<Item = &'a Summary<'a>>,
    options: TextOptions,
    out: &mut dyn Write,
) -> io::Result<()> {
    let weight =
        |summary: &&Summary| (summary.graph().work_times.total(), summary.graph().launches);
    let (shown, left_out) = heaviest(summaries, options.detail.at_most(6), weight);
    for summary in shown {
        options.style.line(HEADING, &title(summary), out)?;
        for (topic, sentences) in answers(summary, options.detail) {
            options.style.paragraph(topic, &sentences, out)?;
        }
        writeln!(out)?;
        match options.group_by.filter(|_| summary.graph().work_times.count() > 0) {
            Some(by) => tables::write_groups(summary.graph(), by, options, out)?,
            None => tables::write_nodes(summary.graph(), options, out)?,
        }
        writeln!(out)?;
        if summary.members.len() > 1 {
            tables::write_ranks(summary, options, out)?;
            writeln!(out)?;
        }
    }
    if left_out > 0 {
        writeln!(out, "… and {} with less time.\n", counted(left_out, "more graph"))?;
    }
    Ok(())
}
