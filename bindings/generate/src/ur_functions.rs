//! The tables that a Unified Runtime adapter fills. Their header is not packaged, but the list
//! that it is generated from is, and has the same order.

use crate::signatures::{argument_list, split_off_functions};
use anyhow::{Context, Result};
use std::fmt::Write;

/// A longer name comes before one that it starts with.
const TABLES: &str = "Adapter Platform Context Event Program Kernel Queue Sampler MemoryExport Mem PhysicalMem \
    Enqueue USM BindlessImages CommandBuffer UsmP2P VirtualMem Device";

fn getter(function: &str) -> Option<String> {
    let table = TABLES.split_whitespace().find(|table| function[2..].starts_with(table))?;
    Some(format!("urGet{table}{}ProcAddrTable", if function.ends_with("Exp") { "Exp" } else { "" }))
}

/// Splits bindgen's output into the types and the tables. `list` is `ur_api_funcs.def`.
pub fn split(generated: &str, list: &str) -> Result<(String, String)> {
    let (types, functions) = split_off_functions(generated)?;
    let names = list.lines().filter_map(|line| line.strip_prefix("_UR_API(")?.strip_suffix(')'));
    let entries: Vec<_> = names.filter_map(|name| Some((getter(name)?, name))).collect();
    let mut text = String::from(
        "/// Calls the macro given with each table, as `getter { name(arguments); ... }`.\n\
         #[macro_export]\nmacro_rules! ur_functions {\n    ($each:ident) => { $each! {\n",
    );
    for table in entries.chunk_by(|(one, _), (next, _)| one == next) {
        writeln!(text, "        {} {{", table[0].0)?;
        for (_, name) in table {
            let function = functions
                .iter()
                .find(|function| function.ident == name)
                .context(name.to_string())?;
            writeln!(text, "            {name}({});", argument_list(function))?;
        }
        text.push_str("        }\n");
    }
    Ok((types, text + "    } };\n}\n"))
}
