//! Takes the functions out of bindgen's output, for tables that macros can use.

use anyhow::Result;
use quote::ToTokens;
use syn::{FnArg, ForeignItem, Item, Signature};

/// The rest of the file, and the functions.
pub fn split_off_functions(generated: &str) -> Result<(String, Vec<Signature>)> {
    let mut file = syn::parse_file(generated)?;
    let mut functions = Vec::new();
    file.items.retain(|item| {
        let Item::ForeignMod(block) = item else { return true };
        functions.extend(block.items.iter().filter_map(|item| match item {
            ForeignItem::Fn(function) => Some(function.sig.clone()),
            _ => None,
        }));
        false
    });
    Ok((prettyplease::unparse(&file), functions))
}

/// Each argument's name and type.
pub fn arguments(function: &Signature) -> impl Iterator<Item = (String, String)> {
    function.inputs.iter().filter_map(|argument| match argument {
        FnArg::Typed(argument) => Some((text(&argument.pat), text(&argument.ty))),
        FnArg::Receiver(_) => None,
    })
}

pub fn argument_list(function: &Signature) -> String {
    Vec::from_iter(arguments(function).map(|(name, kind)| format!("{name}: {kind}"))).join(", ")
}

pub fn text(tokens: &impl ToTokens) -> String {
    tokens.to_token_stream().to_string().replace(":: core :: ffi :: ", "").replace("* ", "*")
}
