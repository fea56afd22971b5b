//! What PyTorch can tell of a node that the thread has just made.

use super::{frames, pytorch};
use crate::Log;
use std::cell::RefCell;
use trace_log::labels::*;
use trace_log::record::NodeLabels;

/// As in the record `NodeLabels`. Both are 0 where there is nothing to tell.
#[derive(Clone, Copy, Default)]
pub struct Labels {
    text: u32,
    operator_call: u32,
}

impl Labels {
    /// Follows the node's own record. `name` is what another library calls its kernel, or 0.
    pub fn write(self, log: &'static Log, [exec, index]: [u32; 2], name: u32) {
        let Self { text: labels, operator_call } = self;
        if labels != 0 || name != 0 {
            log.write(&NodeLabels { exec, index, name, labels, operator_call }, &[]);
        }
    }
}

pub fn of_new_node(log: &'static Log) -> Labels {
    let mut text = String::with_capacity(256);
    let mut add = |key: &str, value: &str| text.extend([key, "\0", value, "\0"]);
    pytorch::current_module().inspect(|path| add(MODULE, path));
    let operator_call = pytorch::with_current_operator(|operator| {
        add(OPERATOR, &String::from_utf8_lossy(&operator.name));
        if let Some(inputs) = &operator.inputs {
            add(SHAPES, &format!("{:?}", Vec::from_iter(inputs.iter().map(|own| &own.shape))));
            add(TYPES, &Vec::from_iter(inputs.iter().map(|own| &*own.element)).join(", "));
        }
        operator.number
    });
    let frames = frames::of_this_thread().and_then(Result::ok).into_iter();
    if let Some(frame) = frames.flatten().find(|frame| is_generated(&frame.file())) {
        add(GENERATED_AT, &format!("{}:{}", frame.file(), frame.line()));
        if let Some([nodes, operators]) = origins(&frame.file(), frame.line()) {
            add(SOURCE_NODES, &nodes);
            if operator_call.is_none() {
                add(OPERATOR, &operators.replace('.', "::"));
            }
        }
    }
    Labels { text: log.text(text.as_bytes()), operator_call: operator_call.unwrap_or(0) }
}

/// Reads them now, since the file is in a cache.
fn origins(file: &str, line: u32) -> Option<[String; 2]> {
    thread_local!(static LAST: RefCell<(String, Vec<String>)> = RefCell::default());
    let find = |(path, lines): &mut (String, Vec<String>)| {
        if path != file {
            let code = std::fs::read_to_string(file).unwrap_or_default();
            (*path, *lines) = (file.into(), code.lines().map(String::from).collect());
        }
        origins_above(lines.get(..(line as usize).checked_sub(1)?)?)
    };
    LAST.try_with(|last| find(&mut last.borrow_mut())).ok()?
}

/// A comment precedes each launch: `# … Source Nodes: [a, b], Original ATen: [aten.add, aten.mul]`.
fn origins_above(lines: &[String]) -> Option<[String; 2]> {
    let is_of_no_launch = |line: &&String| {
        ![".run(", "extern_kernels.", "torch.ops.", "def "].iter().any(|own| line.contains(own))
    };
    let mut since_last_launch = lines.iter().rev().take_while(is_of_no_launch);
    let (_, comment) = since_last_launch.find_map(|line| line.split_once("Source Nodes: ["))?;
    let (nodes, operators) =
        comment.trim_end().strip_suffix(']')?.split_once("], Original ATen: [")?;
    (!operators.is_empty()).then(|| [nodes.into(), operators.into()])
}
