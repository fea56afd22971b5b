//! The names, parameters and arguments of the functions whose calls are logged.

use crate::{Log, c_bytes};
use smallvec::SmallVec;
use std::any::Any;
use std::ffi::c_char;
use std::sync::atomic::{AtomicU64, Ordering};
use trace_log::calls::{Api, form};
use trace_log::now;
use trace_log::record::{Arguments, Parameter, Signature};
use zerocopy::IntoBytes;

/// Of a text that is an argument. The rest is left out.
const LONGEST_TEXT: usize = 1024;

/// The id of a function's name, for a `static`. A forked child's log gets one of its own.
pub struct FunctionId(AtomicU64);

impl FunctionId {
    #[allow(clippy::new_without_default)]
    pub const fn new() -> Self {
        Self(AtomicU64::new(u64::MAX))
    }

    #[inline]
    pub fn get(&self, log: &Log, define: impl FnOnce() -> u32) -> u32 {
        let (known, forks) = (self.0.load(Ordering::Relaxed), u64::from(log.forks()));
        if known >> 32 == forks {
            return known as u32;
        }
        let id = define();
        self.0.store(forks << 32 | u64::from(id), Ordering::Relaxed);
        id
    }
}

/// A function's parameters, as the generated tables have them.
#[derive(Clone, Copy)]
pub struct Parameters {
    /// `NAME:TYPE;` for each, with the type as Rust spells it.
    pub declared: &'static str,
    /// By type.
    pub enumerators: &'static [(&'static str, &'static str)],
}

fn spelled_in_c(kind: &str) -> String {
    let kind = &*kind.replace("* ", "*");
    if let Some(target) = kind.strip_prefix("*mut ") {
        return format!("{}*", spelled_in_c(target));
    }
    match kind.strip_prefix("*const ") {
        Some(target) if target.starts_with('*') => format!("{} const*", spelled_in_c(target)),
        Some(target) => format!("const {}*", spelled_in_c(target)),
        None => match kind {
            "usize" => "size_t".into(),
            "f32" => "float".into(),
            "c_ulonglong" => "unsigned long long".into(),
            "u8" | "u16" | "u32" | "u64" => format!("uint{}_t", &kind[1..]),
            "i32" | "i64" => format!("int{}_t", &kind[1..]),
            _ => kind.replace("c_u", "c_unsigned ").trim_start_matches("c_").into(),
        },
    }
}

fn form_of(kind: &str, value: &dyn Any) -> u8 {
    macro_rules! is_one_of {
        ($($type:ty),*) => { $(value.is::<$type>())||* };
    }
    match kind {
        _ if is_one_of!(u8, u16, u32, u64, usize) => form::UNSIGNED,
        _ if is_one_of!(i32, i64) => form::SIGNED,
        _ if is_one_of!(f32) => form::FLOAT,
        _ if is_one_of!(*const c_char) => form::TEXT,
        "dim3" | "hipExtent" => form::DIMENSIONS,
        _ if size_of_val(value) == size_of::<usize>() => form::ADDRESS,
        _ => form::BYTES,
    }
}

/// Writes a function's signature, and returns the id of its name. `values` are a call's arguments.
#[cold]
pub fn declare(
    log: &'static Log,
    name: &[u8],
    api: Option<Api>,
    described: Option<(Parameters, &[&dyn Any])>,
) -> u32 {
    let mut list = Vec::new();
    if let Some((Parameters { declared, enumerators }, values)) = described {
        let declared = declared.split(';').filter_map(|parameter| parameter.split_once(':'));
        list.extend(declared.zip(values).map(|((name, kind), &value)| {
            let enumerators = enumerators.iter().find(|(own, _)| *own == kind);
            Parameter {
                // Rust's keywords have got an underscore.
                name: log.text(name.trim_end_matches('_').as_bytes()),
                kind: log.text(spelled_in_c(kind).as_bytes()),
                enumerators: enumerators.map_or(0, |(_, words)| log.text(words.as_bytes())),
                size: size_of_val(value) as u16,
                form: form_of(kind, value),
            }
        }));
    }
    let (function, api) = (log.text(name), api.map_or(0, |api| api as u8));
    if api != 0 || described.is_some() {
        log.write(&Signature { time: now(), function, api }, list.as_bytes());
    }
    function
}

/// # Safety
/// The values have no padding. If `has_texts`, each `const char*` among them is null or a C string.
#[inline]
pub unsafe fn write_arguments(
    log: &'static Log,
    function: u32,
    values: &[&dyn Any],
    has_texts: bool,
) {
    let mut tail = SmallVec::<[u8; 256]>::new();
    for &value in values {
        let start = std::ptr::from_ref(value).cast::<u8>();
        // SAFETY: the caller's promise.
        tail.extend_from_slice(unsafe { std::slice::from_raw_parts(start, size_of_val(value)) });
        if let Some(&address) = value.downcast_ref::<*const c_char>() {
            // SAFETY: the caller's promise.
            let text = if has_texts { unsafe { c_bytes(address) } } else { &[] };
            let text = &text[..text.len().min(LONGEST_TEXT)];
            tail.extend_from_slice(&(text.len() as u16).to_le_bytes());
            tail.extend_from_slice(text);
        }
    }
    log.write(&Arguments { function }, &tail);
}

#[cfg(test)]
mod tests {
    #[test]
    fn types_are_spelled_as_in_the_headers() {
        for (rust, c) in [
            ("* mut * mut c_void", "void**"),
            ("*const *const c_char", "const char* const*"),
            ("*mut *const hipGraphNode_t", "const hipGraphNode_t**"),
            ("c_uint", "unsigned int"),
            ("*mut usize", "size_t*"),
            ("u64", "uint64_t"),
        ] {
            assert_eq!(super::spelled_in_c(rust), c);
        }
    }
}
