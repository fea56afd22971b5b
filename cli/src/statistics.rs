//! `--summary`: durations by name, as a table.

use crate::arguments::Output;
use crate::output::{say, show};
use clap::ValueEnum;
use export::Statistics;
use report::Align::{Left, Right};
use report::Table;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

fn write_table(
    statistics: &Statistics,
    domains: &[export::Table],
    output: &Output,
    text: &mut Vec<u8>,
) -> io::Result<()> {
    let mut rows: Vec<_> = domains
        .iter()
        .flat_map(|&domain| statistics.by_name(domain).into_iter().map(move |row| (domain, row)))
        .collect();
    rows.sort_by_key(|(_, row)| std::cmp::Reverse(row.total));
    let whole = rows.iter().map(|(_, row)| row.total as f64).sum::<f64>().max(1.0);
    let unit = output.summary_units;
    let time = |ns: f64| format!("{:.*}", unit.ns().log10().ceil() as usize, ns / unit.ns());
    let mut table = Table::new([
        ("NAME", Left),
        ("DOMAIN", Left),
        ("CALLS", Right),
        ("DURATION", Right),
        ("AVERAGE", Right),
        ("PERCENT", Right),
        ("MIN", Right),
        ("MAX", Right),
        ("STDDEV", Right),
    ]);
    for (domain, row) in rows {
        let [total, mean, min, max, deviation] =
            [row.total as f64, row.mean, row.min as f64, row.max as f64, row.variance.sqrt()]
                .map(time);
        let percent = format!("{:.2}", 100.0 * row.total as f64 / whole);
        table.add([
            row.name.into(),
            domain.title().into(),
            row.count.to_string(),
            total,
            mean,
            percent,
            min,
            max,
            deviation,
        ]);
    }
    writeln!(text, "\nSUMMARY, in {}", unit.to_possible_value().unwrap_or_default().get_name())?;
    table.write(text)
}

/// Returns the file that it went to, if it did. Its name starts with `prefix`.
pub fn print(
    statistics: &Statistics,
    output: &Output,
    prefix: &Path,
) -> io::Result<Option<PathBuf>> {
    let (domains, mut text) = (Vec::from_iter(statistics.tables()), Vec::new());
    if output.summary_per_domain == Some(true) {
        domains
            .iter()
            .try_for_each(|&domain| write_table(statistics, &[domain], output, &mut text))?;
    }
    for group in &output.summary_groups {
        let matched =
            Vec::from_iter(statistics.tables().filter(|domain| group.is_match(domain.title())));
        if matched.is_empty() {
            let titles = Vec::from_iter(domains.iter().map(|domain| domain.title())).join(", ");
            say(format_args!("the summary group {group} matches none of: {titles}"));
        } else {
            write_table(statistics, &matched, output, &mut text)?;
        }
    }
    if output.summary == Some(true) {
        write_table(statistics, &domains, output, &mut text)?;
    }
    match &*output.summary_output_file {
        "stderr" => show(&text),
        "stdout" => io::stdout().write_all(&text)?,
        ending => {
            let mut path = prefix.as_os_str().to_owned();
            path.push(format!("_{ending}.txt"));
            return std::fs::write(&path, text).map(|()| Some(path.into()));
        }
    }
    Ok(None)
}
