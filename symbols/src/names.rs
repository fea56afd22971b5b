//! The forms of a kernel's name.

use cpp_demangle::{DemangleOptions, Symbol};

/// SYCL names a kernel by the run-time name of a type.
const TYPE_NAME: &str = "typeinfo name for ";

fn demangle_with(symbol: &str, options: DemangleOptions) -> String {
    // A plain name such as `f` would otherwise be read as the type `float`.
    let parsed = symbol.starts_with("_Z").then(|| Symbol::new(symbol).ok()).flatten();
    let name = parsed
        .and_then(|parsed| parsed.demangle_with_options(&options).ok())
        .unwrap_or(symbol.into());
    name.strip_prefix(TYPE_NAME).map_or_else(|| name.clone(), String::from)
}

/// With the parameters' types. A name that cannot be demangled stays as it is.
pub fn demangled(symbol: &str) -> String {
    demangle_with(symbol, DemangleOptions::new())
}

/// Without the types of parameters and result, and without the function around a local name.
pub fn short(symbol: &str) -> String {
    if !symbol.starts_with("_ZTS") && !symbol.starts_with(TYPE_NAME) {
        return demangle_with(symbol, DemangleOptions::new().no_params().no_return_type());
    }
    let full = demangled(symbol);
    let name = unwrapped(&full);
    let scopes = parts(name, "::");
    let is_function = |scope: &&str| {
        *scope == "main" || scope.ends_with([')', '}']) || scope.ends_with(") const")
    };
    match scopes[..] {
        [outermost, .., last] if last.starts_with(['{', '\'']) => {
            let function = without_brackets(
                scopes
                    .iter()
                    .find(|scope| is_function(scope) && !scope.starts_with(['(', '{']))
                    .unwrap_or(&outermost),
            );
            // A template's name comes with the type of its result.
            format!("lambda in {}", function.rsplit(' ').next().unwrap_or(function))
        }
        _ => scopes[scopes
            .iter()
            .rposition(is_function)
            .map_or(0, |index| (index + 1).min(scopes.len() - 1))..]
            .join("::"),
    }
}

/// A [short] name that fits `room` characters, where that can be had by dropping its namespaces,
/// and then its template arguments from the innermost on, but for a part of the most telling one.
pub fn brief(name: &str, room: usize) -> String {
    const FEWEST_LETTERS: usize = 8;
    let fits = |name: &String| name.chars().count() <= room;
    let mut whole = name.to_string();
    if name.matches('<').count() != name.matches('>').count() || name.starts_with('<') {
        return whole;
    }
    if !fits(&whole) {
        let is_name = |letter: char| letter.is_alphanumeric() || letter == '_';
        let name = name.replace("(anonymous namespace)::", "");
        let (scopes, last) = name.rsplit_once("::").unwrap_or(("", &name));
        whole =
            scopes.split("::").map(|part| part.trim_end_matches(is_name)).chain([last]).collect();
    }
    let down_to = |deepest: usize| {
        let (mut kept, mut depth) = (String::new(), 0_usize);
        for letter in whole.chars() {
            depth = depth.saturating_sub((letter == '>').into());
            kept.extend((depth <= deepest).then_some(letter));
            depth += usize::from(letter == '<');
            kept.extend((letter == '<' && depth == deepest + 1).then_some('…'));
        }
        kept
    };
    let fitting = [usize::MAX - 1, 2, 1].into_iter().map(down_to).find(fits);
    let hidden =
        functor(&whole).filter(|own| !fitting.as_ref().is_some_and(|kept| kept.contains(own)));
    let with_functor = hidden.and_then(|functor| {
        let (kernel, _) = whole.split_once('<')?;
        let left = room.checked_sub(kernel.chars().count() + "<……>".chars().count())?;
        let functor = String::from_iter(functor.chars().take(left));
        (left >= FEWEST_LETTERS).then(|| format!("{kernel}<…{functor}…>"))
    });
    with_functor.or(fitting).unwrap_or_else(|| down_to(0))
}

/// Libraries have few kernels, which differ in the first type or function that they are given,
/// inside its wrappers. It is told from numbers and built-in types by a capital or an underscore.
fn functor(name: &str) -> Option<&str> {
    const ELEMENTS: [&str; 4] = ["float", "half", "complex", "opaque"];
    let (_, arguments) = name.split_once('<')?;
    parts(arguments, ",").into_iter().find_map(|argument| {
        let own = without_brackets(argument).rsplit(':').next()?.trim_matches([' ', '>']);
        let is_element = ELEMENTS.iter().any(|element| own.to_lowercase().contains(element));
        let is_functor = own.contains(|letter: char| letter.is_uppercase() || letter == '_');
        let is_template = argument[without_brackets(argument).len()..].starts_with('<');
        let inner = || is_template.then(|| functor(argument)).flatten();
        (is_functor && !is_element).then(|| inner().unwrap_or(own))
    })
}

/// DPC++ wraps the user's name when it rounds a range up, or adds a reduction.
fn unwrapped(name: &str) -> &str {
    let wrapper = name.strip_prefix("sycl::_V1::detail::").and_then(|rest| rest.strip_suffix('>'));
    let Some((wrapper, arguments)) = wrapper.and_then(|rest| rest.split_once('<')) else {
        return name;
    };
    let arguments = parts(arguments, ",");
    let users = match wrapper {
        "RoundedRangeKernel" | "RoundedRangeKernelWithKH" => arguments.last(),
        "__pf_kernel_wrapper" | "reduction::MainKrn" => arguments.first(),
        _ => None,
    };
    users.map_or(name, |inner| unwrapped(inner.trim()))
}

/// What is left of a name when a kernel is ported: `spmv_kernel` and `class SpMV` give the same.
pub fn portable(symbol: &str) -> String {
    let mut name = truncated(symbol).to_lowercase().replace('_', "");
    name.truncate(
        name.strip_suffix("kernel").filter(|rest| !rest.is_empty()).unwrap_or(&name).len(),
    );
    name
}

/// The function's own name: no namespace, template arguments or parameters.
pub fn truncated(symbol: &str) -> String {
    let name = short(symbol);
    let is_cpp = name != symbol;
    parts(&name, "::")
        .last()
        .filter(|_| is_cpp)
        .map_or(symbol, |last| without_brackets(last))
        .into()
}

fn without_brackets(name: &str) -> &str {
    name.split(['<', '(']).next().filter(|start| !start.is_empty()).unwrap_or(name)
}

/// The parts between each separator that is outside all brackets.
fn parts<'a>(name: &'a str, separator: &str) -> Vec<&'a str> {
    let (mut parts, mut depth, mut start) = (Vec::new(), 0, 0);
    for (at, character) in name.char_indices() {
        match character {
            '<' | '(' | '{' => depth += 1,
            '>' | ')' | '}' => depth -= 1,
            _ if depth == 0 && at >= start && name[at..].starts_with(separator) => {
                parts.push(&name[start..at]);
                start = at + separator.len();
            }
            _ => {}
        }
    }
    parts.push(&name[start..]);
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_name_loses_what_says_least() {
        let name =
            "at::native::each<4, at::(anonymous namespace)::Add<c10::Half>, std::array<char*, 3> >";
        let shorter = [100, 50, 30, 12].map(|room| brief(name, room));
        let without_scopes = "each<4, Add<Half>, array<char*, 3> >";
        assert_eq!(shorter, [name, without_scopes, "each<4, Add<…>, array<…> >", "each<…>"]);
    }

    #[test]
    fn each_form_of_a_name() {
        for (symbol, full, shorter, shortest) in [
            ("_Z4stepPii", "step(int*, int)", "step", "step"),
            ("_ZN2ns4axpyIfEEvPT_", "void ns::axpy<float>(float*)", "ns::axpy<float>", "axpy"),
            ("_ZTSZ4mainE3Top", "main::Top", "Top", "Top"),
            (
                "typeinfo name for run(int)::{lambda(h&)#1}::operator()(h&) const::Left<a::b>",
                "run(int)::{lambda(h&)#1}::operator()(h&) const::Left<a::b>",
                "Left<a::b>",
                "Left",
            ),
            (
                "typeinfo name for run(int)::{lambda()#2}",
                "run(int)::{lambda()#2}",
                "lambda in run",
                "lambda in run",
            ),
            ("typeinfo name for ns::Scale", "ns::Scale", "ns::Scale", "Scale"),
            (
                "typeinfo name for sycl::_V1::detail::RoundedRangeKernel<item<1, true>, 1, Mix<a, b> >",
                "sycl::_V1::detail::RoundedRangeKernel<item<1, true>, 1, Mix<a, b> >",
                "Mix<a, b>",
                "Mix",
            ),
            (
                "typeinfo name for void ns::run<int>(int)::{lambda()#1}",
                "void ns::run<int>(int)::{lambda()#1}",
                "lambda in run",
                "lambda in run",
            ),
            ("f", "f", "f", "f"),
            ("_Znot a symbol", "_Znot a symbol", "_Znot a symbol", "_Znot a symbol"),
        ] {
            assert_eq!(
                [demangled(symbol), short(symbol), truncated(symbol)],
                [full, shorter, shortest]
            );
        }
    }

    #[test]
    fn a_brief_name_keeps_what_tells_a_librarys_kernels_apart() {
        let name = "lib::each_element<4, lib::copy_halves(lib::Iterator&)::{lambda(float)#1}, int>";
        assert_eq!(
            [30, 24, 20].map(|room| brief(name, room)),
            ["each_element<…copy_halves…>", "each_element<…copy_hal…>", "each_element<…>"]
        );
        let wrapped = "each<128, run_uncast<Binary<c10::BFloat16, c10::BFloat16, lib::Mul<float> > >(Iterator&)::{lambda(int)#1}>";
        assert_eq!(brief(wrapped, 30), "each<…Mul…>");
        assert_eq!(brief("reduce<512, Op<float, Mean<float, float>, int> >", 30), "reduce<…Mean…>");
    }
}
