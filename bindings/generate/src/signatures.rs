//! Takes the functions out of bindgen's output, for tables that macros can use.

use anyhow::Result;
use quote::ToTokens;
use std::collections::{BTreeMap, BTreeSet};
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

/// A table of the values of those types that are enumerations.
pub fn enumerators(generated: &str, types: impl IntoIterator<Item = String>) -> Result<String> {
    let (types, mut by_type) = (BTreeSet::from_iter(types), BTreeMap::<_, Vec<_>>::new());
    for item in syn::parse_file(generated)?.items {
        if let Item::Const(own) = item
            && types.contains(&text(&own.ty))
        {
            let word = format!("{}={}", text(&own.expr).replace(' ', ""), own.ident);
            by_type.entry(text(&own.ty)).or_default().push(word);
        }
    }
    let rows =
        by_type.iter().map(|(kind, words)| format!("    ({kind:?}, {:?}),\n", words.join(" ")));
    Ok(format!(
        "/// The enumerations that are passed by value, each with its `NUMBER=NAME` words.\n\
         pub const ENUMERATORS: &[(&str, &str)] = &[\n{}];\n",
        String::from_iter(rows)
    ))
}
