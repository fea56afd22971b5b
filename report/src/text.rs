//! The report for a terminal: the steps and what to change, then each graph's answers and table.

use crate::answers::{Answer, answers, title};
use crate::loops::Shown;
use crate::options::{Detail, TextOptions};
use crate::sections::Sections;
use crate::style::{HEADING, PLAIN, WARNING};
use crate::summary::Summary;
use crate::words::{counted, id_list, shortened, who};
use crate::{Report, advice, completeness, step_answers, tables};
use graph_model::Process;
use std::cmp::Reverse;
use std::io::{self, Write};

/// What a summary keeps first. Each further process, graph or finding comes a little later.
mod rank {
    pub const VERDICT: usize = 0;
    pub const FLAW: usize = 1;
    pub const STEPS: usize = 2;
    pub const FINDING: usize = 4;
    pub const GRAPH: usize = 5;
    pub const ANSWER: usize = 8;
    pub const TABLE: usize = 10;
    pub const REST: usize = 14;
}

const MOST_GRAPHS_IN_SUMMARY: usize = 3;

/// A large repeated block is shown once. A [summary](Detail::Summary) has at most 23 lines.
pub fn write_text(report: &Report, options: TextOptions, out: &mut dyn Write) -> io::Result<()> {
    write(report, options, true, out)
}

/// The same with a row for each node.
pub fn write_text_unfolded(
    report: &Report,
    options: TextOptions,
    out: &mut dyn Write,
) -> io::Result<()> {
    write(report, options, false, out)
}

struct Writer<'a> {
    sections: Sections,
    options: TextOptions,
    folds: bool,
    summaries: &'a [Summary<'a>],
    loops: &'a [Shown<'a>],
}

fn write(
    report: &Report,
    options: TextOptions,
    folds: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    if !report.is_whole() && options.detail == Detail::Full {
        let warning = "This trace is incomplete. Its last lines say what is missing.";
        options.style.line(WARNING, warning, out)?;
        writeln!(out)?;
    }
    let (summaries, loops) = (&report.summaries(report.is_job()), &report.loops());
    let mut writer = Writer { sections: Sections::default(), options, folds, summaries, loops };
    if report.is_job() {
        writer.job(report)?;
    } else {
        // A summary has no room for a program's helpers, such as a compiler's workers.
        let shows_all = options.detail == Detail::Full || !report.processes.iter().any(has_work);
        let shown = report.processes.iter().filter(|own| shows_all || has_work(own));
        shown.enumerate().try_for_each(|(index, own)| writer.process(index, own))?;
    }
    writer.completeness(report)?;
    match options.detail {
        Detail::Full => writer.sections.write_all(out),
        Detail::Summary => writer.sections.write_summary(out),
    }
}

fn has_work(process: &Process) -> bool {
    !process.graphs.is_empty() || !process.plain_work.is_empty() || !process.failed_calls.is_empty()
}

fn command(process: &Process) -> String {
    shortened(&process.origin.command.join(" "))
}

impl Writer<'_> {
    fn heading(
        &mut self,
        rank: usize,
        under: Option<usize>,
        is_first: bool,
        text: &str,
    ) -> io::Result<Option<usize>> {
        self.sections.add(rank, under, |out| {
            out.write_all(if is_first { b"" } else { b"\n" })?;
            self.options.style.line(HEADING, text, out)
        })
    }

    fn answer(
        &mut self,
        rank: usize,
        under: Option<usize>,
        (topic, sentences): &Answer,
    ) -> io::Result<()> {
        self.sections
            .add(rank, under, |out| self.options.style.paragraph(topic, sentences, out))
            .map(drop)
    }

    fn job(&mut self, report: &Report) -> io::Result<()> {
        let mut ranks =
            Vec::from_iter(report.processes.iter().filter_map(|process| process.origin.rank));
        ranks.sort_unstable();
        ranks.dedup();
        let first =
            self.summaries.first().map_or(&report.processes[0], |summary| summary.first().process);
        let heading = format!("Ranks {}: {}", id_list(&ranks, 8), command(first));
        let under = self.heading(rank::STEPS, None, true, &heading)?;
        self.loops.iter().try_for_each(|shown| self.steps(0, under, shown))?;
        self.graphs(0, under, self.summaries.iter().collect())?;
        let mut processes = report.processes.iter().enumerate();
        processes.try_for_each(|(index, own)| {
            self.other_work(index, under, own, &format!(", {}", who(own)))
        })
    }

    fn process(&mut self, index: usize, process: &Process) -> io::Result<()> {
        let place = self.loops.iter().position(|shown| std::ptr::eq(shown.own.process, process));
        let later = 4 * place.unwrap_or(self.loops.len() + index);
        let rank = process.origin.rank.map_or(String::new(), |rank| format!(", rank {rank}"));
        let heading = format!("Process {}{rank}: {}", process.origin.pid, command(process));
        let under = self.heading(rank::STEPS + later, None, index == 0, &heading)?;
        place.into_iter().try_for_each(|place| self.steps(later, under, &self.loops[place]))?;
        let own =
            self.summaries.iter().filter(|summary| std::ptr::eq(summary.first().process, process));
        self.graphs(later, under, own.collect())?;
        if process.graphs.is_empty() && process.plain_work.is_empty() {
            self.sections.add(0, under, |out| writeln!(out, "\nNo graph and no dispatch."))?;
        }
        self.other_work(later, under, process, "")
    }

    fn steps(&mut self, later: usize, under: Option<usize>, shown: &Shown) -> io::Result<()> {
        let is_summary = self.options.detail == Detail::Summary;
        let under =
            self.heading(rank::STEPS + later, under, is_summary, &step_answers::title(shown))?;
        for answer in step_answers::answers(shown, self.summaries, self.options.detail) {
            let rank = match answer.0 {
                "Time" => rank::STEPS,
                "Blocks" | "Graph" => rank::GRAPH,
                "Slow" => rank::ANSWER,
                _ => rank::REST,
            };
            self.answer(rank + later, under, &answer)?;
        }
        let advice = advice::for_loop(shown, self.summaries);
        if advice.is_empty() {
            return Ok(());
        }
        let under = self.heading(
            rank::FINDING + later,
            under,
            is_summary,
            "What to change, by the time that it saves in a step",
        )?;
        for (index, advice) in advice.iter().enumerate().take(self.options.detail.at_most(3)) {
            let line = format!("{}. {}: {}", index + 1, advice.saving(), advice.text());
            self.sections.add(rank::FINDING + later + 2 * index, under, |out| {
                self.options.style.item(&line, out)
            })?;
        }
        Ok(())
    }

    fn graphs(
        &mut self,
        later: usize,
        under: Option<usize>,
        mut summaries: Vec<&Summary>,
    ) -> io::Result<()> {
        if self.options.detail == Detail::Summary && summaries.len() > 1 {
            // `torch.compile` captures an empty graph, only to keep its memory.
            summaries.retain(|own| !own.graph().nodes.is_empty() || own.graph().launches > 0);
        }
        summaries.sort_by_key(|summary| Reverse(summary.weight()));
        let (options, most) = (self.options, self.options.detail.at_most(MOST_GRAPHS_IN_SUMMARY));
        for (index, summary) in summaries.iter().enumerate().take(most) {
            let (graph, later) = (summary.graph(), later + index);
            let under = self.heading(rank::GRAPH + later, under, false, &title(summary))?;
            let is_ranked = self.loops.iter().any(|shown| shown.own.launches_of(summary) > 0.0);
            for answer in answers(summary, options.detail, is_ranked) {
                let rank = match answer.0 {
                    "Ranks" | "Unknown" => rank::GRAPH,
                    "Verdict" | "Advice" | "Detail" => rank::ANSWER,
                    _ => rank::REST,
                };
                self.answer(rank + later, under, &answer)?;
            }
            self.sections.add(rank::TABLE + later, under, |out| {
                writeln!(out)?;
                match options.group_by.filter(|_| graph.work_times.count() > 0) {
                    Some(by) => tables::write_groups(graph, by, options, out),
                    None => tables::write_nodes(
                        graph,
                        if self.folds { summary.blocks() } else { &[] },
                        options,
                        out,
                    ),
                }
            })?;
            if summary.members.len() > 1 {
                self.sections.add(rank::REST + later, under, |out| {
                    writeln!(out)?;
                    tables::write_ranks(summary, options, out)
                })?;
            }
        }
        if summaries.len() > most {
            let more = counted(summaries.len() - most, "more graph");
            self.sections.add(rank::GRAPH + later, under, |out| {
                writeln!(out, "… and {more} with less time.")
            })?;
        }
        Ok(())
    }

    fn other_work(
        &mut self,
        later: usize,
        under: Option<usize>,
        process: &Process,
        whose: &str,
    ) -> io::Result<()> {
        let options = self.options;
        if !process.plain_work.is_empty() {
            let rank = if process.graphs.is_empty() { rank::GRAPH } else { rank::TABLE + 1 };
            self.sections.add(rank + later, under, |out| {
                writeln!(out)?;
                options.style.line(HEADING, &format!("Outside graphs{whose}"), out)?;
                tables::write_plain_work(process, options, out)
            })?;
        }
        for (function, &count) in &process.failed_calls {
            self.sections.add(rank::GRAPH + later, under, |out| {
                writeln!(out)?;
                options.style.line(
                    PLAIN,
                    &format!("{function} failed {}.", counted(count, "time")),
                    out,
                )
            })?;
        }
        Ok(())
    }

    fn completeness(&mut self, report: &Report) -> io::Result<()> {
        let (style, look) = (self.options.style, if report.is_whole() { PLAIN } else { WARNING });
        let sentences = completeness::sentences(report, self.options.detail);
        let under = self.sections.add(rank::VERDICT, None, |out| {
            out.write_all(if report.processes.is_empty() { b"" } else { b"\n" })?;
            style.line(look, &sentences[0], out)
        })?;
        let mut flaws = sentences[1..].iter();
        flaws.try_for_each(|flaw| {
            self.sections.add(rank::FLAW, under, |out| style.line(PLAIN, flaw, out)).map(drop)
        })
    }
}
