//! `dagprof report` and `dagprof diff`.

use crate::arguments::{self, DiffFormat, ReportFormat, Rows, RunChoice};
use crate::output::{say, style_for};
use crate::reading::read_part;
use anyhow::{Context, Result, ensure};
use graph_model::GroupBy;
use report::{Detail, Diff, Gate, Gated, Rules, Style, TextOptions};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::process::ExitCode;

fn write_to(
    path: Option<&Path>,
    write: impl Fn(Style, &mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let buffered = |style, out: &mut dyn Write| {
        let mut out = BufWriter::new(out);
        write(style, &mut out).and_then(|()| out.flush())
    };
    let Some(path) = path else {
        return buffered(style_for(&io::stdout()), &mut io::stdout().lock())
            .context("cannot write the report");
    };
    let is_log = path.extension().is_some_and(|extension| extension == trace_log::EXTENSION);
    ensure!(
        !is_log,
        "will not write the report to {}: that is the name of a trace log",
        path.display()
    );
    File::create(path)
        .and_then(|mut file| buffered(Style::default(), &mut file))
        .with_context(|| format!("cannot write {}", path.display()))
}

pub fn report(arguments: &arguments::Report) -> Result<()> {
    let group_by = arguments.group_by.and_then(|rows| match rows {
        Rows::Node => None,
        Rows::Kernel => Some(GroupBy::Kernel),
        Rows::Source => Some(GroupBy::Source),
        Rows::Range => Some(GroupBy::Range),
        Rows::Module => Some(GroupBy::Module),
        Rows::Op => Some(GroupBy::Operator),
    });
    if group_by.is_some() && matches!(arguments.format, ReportFormat::Dot) {
        say("--group-by has no effect on DOT, which draws each node");
    }
    let report = read_part(&arguments.trace, arguments.part.run, &arguments.part)?;
    let write_text =
        if arguments.group_by.is_some() { report::write_text_unfolded } else { report::write_text };
    write_to(arguments.output.as_deref(), |style, out| match arguments.format {
        ReportFormat::Text => {
            write_text(&report, TextOptions { detail: Detail::Full, style, group_by }, out)
        }
        ReportFormat::Json => report::write_json(&report, out),
        ReportFormat::Html => report::write_html_grouped(&report, group_by, out),
        ReportFormat::Dot => report::write_dot(&report, out),
    })
}

/// As with `diff` itself, 1 is a finding and 2 is trouble.
pub fn diff(arguments: &arguments::Diff) -> ExitCode {
    let compare = || {
        let arguments::Diff { old, new, old_run, part, .. } = arguments;
        let is_one_folder =
            old.canonicalize().is_ok_and(|old| new.canonicalize().is_ok_and(|new| old == new));
        let old_run = old_run.or(match part.run {
            Some(RunChoice::All) => part.run,
            _ if !is_one_folder => None,
            Some(RunChoice::Number(number)) => Some(RunChoice::Number(number.max(2) - 1)),
            _ => Some(RunChoice::BeforeNewest),
        });
        let (old, new) = (read_part(old, old_run, part)?, read_part(new, part.run, part)?);
        let gated = if arguments.gate.is_empty() { &Gated::ALL } else { &arguments.gate[..] };
        let rules = Rules {
            limit_percent: arguments.fail_above,
            gated: gated.iter().copied().collect(),
            accepted: arguments.accept.clone(),
            host_noise_percent: arguments.host_noise,
        };
        let diff = Diff::with_rules(&old, &new, rules);
        let written = write_to(arguments.output.as_deref(), |style, out| match arguments.format {
            DiffFormat::Text => diff.write_text(style, out),
            DiffFormat::Json => diff.write_json(out),
            DiffFormat::Html => diff.write_html(out),
            DiffFormat::Markdown => diff.write_markdown(out),
        });
        // A reader that stops early must not change the verdict.
        written.or_else(
            |error| if crate::output::is_broken_pipe(&error) { Ok(()) } else { Err(error) },
        )?;
        ensure!(
            diff.gate() != Some(Gate::CannotJudge),
            "the gate cannot judge. {}",
            diff.reasons()[0]
        );
        Ok(u8::from(diff.gate() == Some(Gate::Failed)))
    };
    compare().map_err(|error| say(format_args!("{error:#}"))).unwrap_or(2).into()
}
