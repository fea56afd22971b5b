//! Finds modules that depend on each other in a circle.
//!
//! A module depends on the one that defines what it names, through whatever re-exports. To re-export
//! something is not to depend on it. Tests are left out, and so are method calls, which name no path.

use anyhow::{Context, Result, ensure};
use proc_macro2::{TokenStream, TokenTree};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use syn::{Item, UseTree};

/// From the crate's root.
type Name = Vec<String>;

#[derive(Default)]
struct Module {
    /// What each `use` binds, its path, and whether it is public. A glob binds `*`.
    imports: Vec<(String, Vec<String>, bool)>,
    /// The paths in its other items.
    paths: Vec<Vec<String>>,
}

#[derive(Default)]
struct Crate(BTreeMap<Name, Module>);

fn flatten(tree: &UseTree, mut path: Vec<String>, found: &mut Vec<(String, Vec<String>)>) {
    let (original, bound) = match tree {
        UseTree::Path(step) => {
            path.push(step.ident.to_string());
            return flatten(&step.tree, path, found);
        }
        UseTree::Group(all) => {
            return all.items.iter().for_each(|one| flatten(one, path.clone(), found));
        }
        UseTree::Name(name) => (name.ident.to_string(), name.ident.to_string()),
        UseTree::Rename(name) => (name.ident.to_string(), name.rename.to_string()),
        UseTree::Glob(_) => ("*".into(), "*".into()),
    };
    if original == "self" {
        found.extend(path.last().cloned().map(|last| (last, path.clone())));
    } else {
        path.push(original);
        found.push((bound, path));
    }
}

/// By tokens, so that the insides of macros count too.
fn find_paths(tokens: TokenStream, found: &mut Vec<Vec<String>>) {
    let (mut path, mut colons) = (Vec::new(), 0);
    for token in tokens {
        match token {
            TokenTree::Punct(mark) if mark.as_char() == ':' => colons += 1,
            token => {
                if std::mem::take(&mut colons) != 2 {
                    found.extend(Some(std::mem::take(&mut path)).filter(|path| path.len() > 1));
                }
                match token {
                    TokenTree::Ident(name) => path.push(name.to_string()),
                    TokenTree::Group(group) => find_paths(group.stream(), found),
                    _ => {}
                }
            }
        }
    }
    found.extend(Some(path).filter(|path| path.len() > 1));
}

impl Crate {
    fn add(&mut self, name: Name, source_of: &dyn Fn(&Name) -> Result<String>) -> Result<()> {
        let mut module = Module::default();
        for item in syn::parse_file(&source_of(&name)?)?.items {
            match item {
                Item::Mod(child) if child.ident == "tests" => {}
                Item::Mod(child) if child.content.is_none() => {
                    self.add([&name[..], &[child.ident.to_string()]].concat(), source_of)?;
                }
                Item::Use(import) => {
                    let (mut found, is_public) =
                        (Vec::new(), !matches!(import.vis, syn::Visibility::Inherited));
                    flatten(&import.tree, Vec::new(), &mut found);
                    module
                        .imports
                        .extend(found.into_iter().map(|(bound, path)| (bound, path, is_public)));
                }
                other => find_paths(quote::quote!(#other), &mut module.paths),
            }
        }
        self.0.insert(name, module);
        Ok(())
    }

    /// The modules that define what `path` names, seen from the module `from`.
    fn resolve(&self, from: &Name, path: &[String]) -> BTreeSet<Name> {
        let Some((first, rest)) = path.split_first() else { return BTreeSet::new() };
        let child = [&from[..], std::slice::from_ref(first)].concat();
        let imports = self.0[from].imports.iter();
        match first.as_str() {
            "crate" => self.resolve(&Name::new(), rest),
            "self" => self.resolve(from, rest),
            "super" => self.resolve(&from[..from.len().saturating_sub(1)].to_vec(), rest),
            _ if self.0.contains_key(&child) => self.resolve(&child, rest),
            "*" => {
                let exported = imports.filter(|(.., is_public)| *is_public);
                exported
                    .flat_map(|(_, path, _)| self.resolve(from, path))
                    .chain([from.clone()])
                    .collect()
            }
            _ => match imports.clone().find(|(bound, path, _)| bound == first && path[0] != *first)
            {
                Some((_, path, _)) => self.resolve(from, &[&path[..], rest].concat()),
                None => [from.clone()].into(),
            },
        }
    }

    fn dependencies(&self, name: &Name) -> BTreeSet<Name> {
        let Module { imports, paths } = &self.0[name];
        let private = imports.iter().filter(|(.., is_public)| !is_public).map(|(_, path, _)| path);
        private.chain(paths).flat_map(|path| self.resolve(name, path)).collect()
    }

    /// A folder counts as one module to all that is outside it.
    fn edges(&self) -> BTreeSet<(String, String)> {
        let mut edges = BTreeSet::new();
        for from in self.0.keys() {
            for to in self.dependencies(from).iter().filter(|&to| to != from) {
                let shared = from.iter().zip(to).take_while(|(one, other)| one == other).count();
                let side = |name: &Name| match name.get(..=shared) {
                    Some(outermost) => outermost.join("::"),
                    None => [&name[..], &["self".into()]].concat().join("::"),
                };
                edges.insert((side(from), side(to)));
            }
        }
        edges
    }
}

/// The edges that are left when all that lead into no circle, or out of none, are taken away.
fn in_circles(mut edges: BTreeSet<(String, String)>) -> Vec<String> {
    loop {
        let (starts, ends): (BTreeSet<_>, BTreeSet<_>) = edges.iter().cloned().unzip();
        if edges.extract_if(.., |(from, to)| !ends.contains(from) || !starts.contains(to)).count()
            == 0
        {
            return edges.iter().map(|(from, to)| format!("{from} -> {to}")).collect();
        }
    }
}

fn edges_of(source_of: &dyn Fn(&Name) -> Result<String>) -> Result<BTreeSet<(String, String)>> {
    let mut modules = Crate::default();
    modules.add(Name::new(), source_of).map(|()| modules.edges())
}

/// `root` is a crate's first file. No module of a set in `apart` may depend on another of that set.
pub fn check(root: &Path, apart: &[&[&str]]) -> Result<()> {
    let source_of = |name: &Name| {
        let path = root.with_file_name(name.join("/"));
        let file = match path.is_dir() {
            _ if name.is_empty() => root.into(),
            true => path.join("mod.rs"),
            false => path.with_extension("rs"),
        };
        std::fs::read_to_string(&file).with_context(|| format!("cannot read {}", file.display()))
    };
    let (edges, root) = (edges_of(&source_of)?, root.display());
    for (from, to) in &edges {
        let has_both = |set: &&[&str]| set.contains(&&**from) && set.contains(&&**to);
        ensure!(!apart.iter().any(has_both), "in {root}, {from} must not depend on {to}");
    }
    let circles = in_circles(edges).join(", ");
    ensure!(circles.is_empty(), "in {root}, modules depend on each other in a circle: {circles}");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn circles(files: &[(&str, &str)]) -> Vec<String> {
        let files = BTreeMap::from_iter(files.iter().copied());
        in_circles(edges_of(&|name| Ok(files[&*name.join("/")].into())).unwrap())
    }

    #[test]
    fn a_circle_is_found_through_re_exports_macros_and_folders() {
        let files = |last| {
            [
                ("", "mod a; mod b; pub use b::B;"),
                ("a", "use crate::B; pub fn f() {}"),
                ("b", "mod inner; mod other; pub use inner::B;"),
                ("b/inner", "pub struct B; mod tests { use crate::a::f; }"),
                ("b/other", last),
            ]
        };
        assert_eq!(circles(&files("use super::*;")), ["b::self -> b::other"; 0]);
        assert_eq!(circles(&files("fn g() { dbg!(crate::a::f()); }")), ["a -> b", "b -> a"]);
    }
}
