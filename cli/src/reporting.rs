//! `dagprof report`.

use crate::arguments::{self, ReportFormat};
use anyhow::{Context, Result, ensure};
use graph_model::Trace;
use report::{Detail, Report};
use std::fs::File;
use std::io::{self, BufWriter, Write};

pub fn read(trace: &Trace) -> Result<Report> {
    let processes =
        trace.processes.iter().map(|logs| logs.read(&mut ())).collect::<Result<_, _>>()?;
    Ok(Report { processes, ..Report::for_trace(trace) })
}

pub fn run(arguments: &arguments::Report) -> Result<()> {
    let report = read(&Trace::open(&arguments.trace)?)?;
    let write = |out: &mut dyn Write| {
        let mut out = BufWriter::new(out);
        match arguments.format {
            ReportFormat::Text => report::write_text(&report, Detail::Full, &mut out)?,
            ReportFormat::Json => report::write_json(&report, &mut out)?,
        }
        out.flush()
    };
    let Some(path) = &arguments.output else {
        return write(&mut io::stdout().lock()).context("cannot write the report");
    };
    let is_log = path.extension().is_some_and(|extension| extension == trace_log::EXTENSION);
    ensure!(
        !is_log,
        "will not write the report to {}: that is the name of a trace log",
        path.display()
    );
    File::create(path)
        .and_then(|mut file| write(&mut file))
        .with_context(|| format!("cannot write {}", path.display()))
}
