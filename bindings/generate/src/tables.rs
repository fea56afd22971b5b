//! Macros that list the entries of ROCr's tables, and OMPT's callbacks.

use crate::signatures::{enumerators, text};
use anyhow::Result;
use std::fmt::Write;
use syn::visit::Visit;
use syn::{Item, TypeFnPtr};

fn as_macro(name: &str, about: &str, rows: &str) -> String {
    format!(
        "/// {about}\n#[macro_export]\nmacro_rules! {name} {{\n    ($each:ident) => {{ $each! {{\n{rows}    }} }};\n}}\n"
    )
}

pub fn hsa_functions(generated: &str) -> Result<String> {
    let tables = ["CoreApiTable", "AmdExtTable", "ImageExtTable", "FinalizerExtTable"];
    let mut rows = String::new();
    for item in syn::parse_file(generated)?.items {
        if let Item::Struct(table) = item
            && tables.iter().any(|name| table.ident == name)
        {
            let entries = table.fields.iter().skip(1).map(|field| text(&field.ident));
            writeln!(rows, "        {}: {};", table.ident, Vec::from_iter(entries).join(" "))?;
        }
    }
    let about = "Calls the macro given with each table of ROCr's functions, as `Table: entries;`.";
    Ok(as_macro("hsa_functions", about, &rows))
}

/// The names and types of a function pointer's parameters.
#[derive(Default)]
struct Parameters(Vec<(String, String)>);

impl Visit<'_> for Parameters {
    fn visit_type_fn_ptr(&mut self, function: &TypeFnPtr) {
        let named = function.inputs.iter().filter_map(|own| Some((&own.name.as_ref()?.0, &own.ty)));
        self.0.extend(named.map(|(name, kind)| (name.to_string(), text(kind))));
    }
}

pub fn ompt_callbacks(generated: &str) -> Result<String> {
    let (mut rows, mut passed) = (String::new(), Vec::new());
    for item in syn::parse_file(generated)?.items {
        if let Item::Type(alias) = item
            && alias.ident.to_string().starts_with("ompt_callback_")
            && alias.ident != "ompt_callback_t"
        {
            let mut found = Parameters::default();
            found.visit_type(&alias.ty);
            let list = Vec::from_iter(found.0.iter().map(|(name, kind)| format!("{name}: {kind}")));
            writeln!(rows, "        {}({});", alias.ident, list.join(", "))?;
            passed.extend(found.0.into_iter().map(|(_, kind)| kind));
        }
    }
    let about = "Calls the macro given with each type of callback, as `name(arguments);`.";
    Ok(enumerators(generated, passed)? + &as_macro("ompt_callbacks", about, &rows))
}
