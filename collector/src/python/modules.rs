//! The paths of PyTorch's modules, as `named_modules` of the outermost one gives them.

use super::frames::{self, text};
use super::interpreter::{self, Interpreter, Object, field, type_of};
use crate::c_bytes;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::RefCell;
use std::rc::Rc;

/// `Module.__call__`, whose first argument is the module.
const CALL: &str = "_wrapped_call_impl";
const DEEPEST: usize = 64;

struct Known {
    path: String,
    /// An address may be another object's by now.
    class: Object,
    /// For one that no other holds: the path of the module that called it.
    caller: Option<String>,
}

#[derive(Default)]
struct Paths {
    /// They count for this capture only, since a model may change between two.
    capture: u32,
    by_module: FxHashMap<Object, Known>,
    /// The innermost call that was last found, with its path. A module runs many operators.
    latest: Option<(Call, Rc<str>)>,
}

/// The address of its frame, its module and that one's class.
type Call = [Object; 3];

thread_local!(static PATHS: RefCell<Paths> = RefCell::default());

/// Innermost first. Their frames keep the modules alive.
fn calls() -> impl Iterator<Item = Call> {
    let frames = frames::of_this_thread().and_then(Result::ok).into_iter().flatten();
    let calls =
        frames.filter(|own| own.function().ends_with(CALL) && own.file().ends_with("/module.py"));
    // SAFETY: that function takes `self`, and has no inner one.
    calls.filter_map(|frame| unsafe {
        let module = frame.first_argument();
        (module != 0).then(|| [frame.address, module, type_of(module)])
    })
}

/// The innermost module's path. Or else the first module that is not known, with its caller's path.
fn look_up(capture: u32) -> Option<Result<Rc<str>, (Object, String)>> {
    let innermost = calls().next()?;
    let find = |paths: &mut Paths| {
        if paths.capture != capture {
            *paths = Paths { capture, ..Paths::default() };
        }
        if let Some((_, path)) = paths.latest.as_ref().filter(|(call, _)| *call == innermost) {
            return Ok(path.clone());
        }
        let calls = Vec::from_iter(calls());
        let path = calls.iter().rev().try_fold("", |outer, &[_, module, class]| {
            let fits = |own: &&Known| {
                own.class == class && own.caller.as_ref().is_none_or(|own| own == outer)
            };
            let known = paths.by_module.get(&module).filter(fits);
            known.map(|known| &*known.path).ok_or_else(|| (module, outer.into()))
        });
        let path = Rc::<str>::from(path?);
        // The path of one that no other holds depends on its caller.
        let is_held = paths.by_module[&innermost[1]].caller.is_none();
        paths.latest = is_held.then(|| (innermost, path.clone()));
        Ok(path)
    };
    PATHS.try_with(|paths| find(&mut paths.borrow_mut())).ok()
}

/// Of the innermost module that the thread is in, if [`learn`] has met it.
pub fn current_path(capture: u32) -> Option<Rc<str>> {
    look_up(capture)?.ok()
}

/// Finds the paths of the modules that the thread is in. If one is new, this takes the GIL, so the
/// thread must have come straight from Python.
pub fn learn(capture: u32) {
    for _ in 0..DEEPEST {
        let Some((python, Err((module, outer)))) = interpreter::get().zip(look_up(capture)) else {
            return;
        };
        let mut found = Vec::new();
        // SAFETY: the thread is Python's, and the module is being called. An error that is on its
        // way is put aside meanwhile.
        let (class, name) = unsafe {
            const TYPE_NAME: usize = 24;
            let class = type_of(module);
            let name = String::from_utf8_lossy(c_bytes(field(class, TYPE_NAME)));
            let name = if outer.is_empty() { name.into() } else { format!("{outer}.{name}") };
            let prefix = if outer.is_empty() { String::new() } else { format!("{name}.") };
            let (gil, [mut kind, mut value, mut trace]) =
                ((python.call.PyGILState_Ensure)(), [0; 3]);
            (python.call.PyErr_Fetch)(&mut kind, &mut value, &mut trace);
            add_children(python, module, &prefix, &mut FxHashSet::from_iter([module]), &mut found);
            (python.call.PyErr_Restore)(kind, value, trace);
            (python.call.PyGILState_Release)(gil);
            (class, name)
        };
        found.push((module, Known { path: name, class, caller: Some(outer) }));
        PATHS.with_borrow_mut(|paths| paths.by_module.extend(found));
    }
}

/// # Safety
/// The thread holds the GIL, and the module is alive.
unsafe fn add_children(
    python: &Interpreter,
    module: Object,
    prefix: &str,
    seen: &mut FxHashSet<Object>,
    found: &mut Vec<(Object, Known)>,
) {
    let Some(layout) =
        python.layout.as_ref().ok().filter(|_| prefix.matches('.').count() < DEEPEST)
    else {
        return;
    };
    // SAFETY: the caller's promise. None of these runs Python code, and a child's name is a string.
    unsafe {
        let attributes = (python.call.PyObject_GenericGetDict)(module, 0);
        if attributes == 0 {
            return (python.call.PyErr_Clear)();
        }
        let children = (python.call.PyDict_GetItemString)(attributes, c"_modules".as_ptr());
        let (mut position, mut name, mut child) = (0, 0, 0);
        while children != 0
            && (python.call.PyDict_Next)(children, &mut position, &mut name, &mut child) != 0
        {
            if seen.insert(child) {
                let path = format!("{prefix}{}", text(layout, name));
                add_children(python, child, &format!("{path}."), seen, found);
                found.push((child, Known { path, class: type_of(child), caller: None }));
            }
        }
        (python.call.Py_DecRef)(attributes);
    }
}
