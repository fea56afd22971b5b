//! `--info` and `--events`.

use crate::functions::Function;
use crate::printable;
use crate::survey::Survey;
use anyhow::Result;
use archive::{Bytes, Call, Ending, Event, Reader, Role, Target};
use std::io::{BufWriter, Write};
use std::path::Path;
use symbols::names::short;

pub fn describe(folder: &Path, with_events: bool) -> Result<()> {
    let mut out = BufWriter::new(std::io::stdout().lock());
    writeln!(out, "{}", printable(folder.display()))?;
    if with_events {
        let mut reader = Reader::open(folder)?;
        while let Some(event) = reader.next_event()? {
            writeln!(out, "{:>8}  {}", reader.events() - 1, printable(line(&event)))?;
        }
    }
    let survey = Survey::of(folder)?;
    let complete = match survey.ending {
        Some(Ending::Finished) => "yes",
        Some(Ending::Repaired) => "yes, by repair: the recording ended before the program did",
        _ => "NO: the program died, the recorder had to stop, or it is still at work",
    };
    let origin = &survey.origin;
    let rows = [
        ("Command", origin.command.join(" ")),
        ("Process", format!("{}, a child of {}", origin.pid, origin.parent_pid)),
        ("Complete", complete.into()),
        ("Events", survey.events.to_string()),
        ("Calls", format!("{}, of which {} failed", survey.calls, survey.failed_calls)),
        ("Threads", survey.threads.to_string()),
        ("Kernel launches", survey.kernel_launches.to_string()),
        ("Graph launches", survey.graph_launches.to_string()),
        ("Buffers to compare", survey.results.to_string()),
        ("Blobs", survey.blobs.to_string()),
    ];
    let kernels = survey.kernels.iter().map(|name| match short(name) {
        short if short == *name => ("Kernel", short),
        short => ("Kernel", format!("{short} ({name})")),
    });
    let unsupported = survey.unsupported.iter().map(|what| ("Cannot be replayed", what.clone()));
    for (label, value) in rows.into_iter().chain(kernels).chain(unsupported) {
        writeln!(out, "  {:<20}{}", format!("{label}:"), printable(value))?;
    }
    Ok(out.flush()?)
}

pub fn line(event: &Event) -> String {
    let place = |bytes: &Bytes| {
        let start = bytes.ranges.first().map_or(0, |range| range.start);
        format!("{} bytes at #{}+{start}", bytes.length(), bytes.memory)
    };
    match event {
        Event::Start(origin) => format!("start of process {}", origin.pid),
        Event::Call(call) => call_line(call),
        Event::Failed { event, status } => format!("event {event} failed with {status}"),
        Event::FatBinary { id, image } => format!("#{id} is the fat binary {:032x}", image.hash),
        Event::Kernel { id, name, .. } => format!("#{id} is the kernel {name}"),
        Event::Variable { id, name, .. } => format!("#{id} is the variable {name}"),
        Event::Buffer { id, size, .. } => format!("#{id} is {size} bytes of the program's memory"),
        Event::Release(id) => format!("#{id} is no longer used"),
        Event::Input(bytes) => format!("input: {}", place(bytes)),
        Event::Result { bytes, written_by, .. } => {
            format!("result of event {written_by}: {}", place(bytes))
        }
        Event::Unsupported(what) => format!("cannot be replayed: {what}"),
        Event::ThreadEnd(thread) => format!("thread {thread} ends"),
        Event::End { .. } => "end".into(),
        Event::Pointed { id, addresses, .. } => {
            format!("data points to #{id}, at {:#x}", addresses.start)
        }
        Event::Managed { id, name, .. } => format!("#{id} is the managed variable {name}"),
        Event::Effect { function, writes } => {
            format!(
                "host function #{function} wrote {} bytes",
                writes.iter().map(Bytes::length).fold(0, u64::saturating_add)
            )
        }
        Event::Definition { .. } => "part of a call stack".into(),
        Event::Site(stack) => format!("the next call has stack {stack}"),
        Event::Repeatable(events) => format!("the next {events} events can be repeated"),
    }
}

fn call_line(call: &Call) -> String {
    let names = Function::named(&call.function).map_or(&[][..], |function| function.parameters);
    let shown = |((index, name), bytes): ((u32, &&str), &Vec<u8>)| {
        let link = call.links.iter().rfind(|link| link.block == index);
        let value = match link.map(|link| link.target) {
            Some(Target::Known { id, offset: 0 }) => format!("#{id}"),
            Some(Target::Known { id, offset }) => format!("#{id}{offset:+}"),
            Some(_) => "...".into(),
            None => numbers(bytes),
        };
        format!("{name}={value}")
    };
    let arguments = Vec::from_iter((0..).zip(names).zip(&call.blocks).map(shown)).join(", ");
    let mut line = format!("thread {}: {}({arguments})", call.thread, call.function);
    for link in &call.links {
        if let Target::NewHandle(id) | Target::NewMemory { id, .. } = link.target {
            line += &format!(" -> #{id}");
        }
    }
    match call.role {
        _ if call.has_failed() => format!("{line}, which failed with {}", call.result),
        Role::Listed => line + ", not replayed",
        _ => line,
    }
}

/// Twelve bytes are a grid's or a block's three sizes.
fn numbers(bytes: &[u8]) -> String {
    let number = |bytes: &[u8]| bytes.iter().rfold(0, |high, &low| high << 8 | u64::from(low));
    let parts = bytes.chunks(if bytes.len() == 12 { 4 } else { 8 }).take(4);
    Vec::from_iter(parts.map(|part| number(part).to_string())).join("x")
}
