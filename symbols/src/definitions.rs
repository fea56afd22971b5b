//! What a process's logs define once, and later name by an id: texts and call stacks.

use crate::debug_files::Module;
use crate::lines::{Address, Frame, Site, Source, Symbolizer, Text};
use crate::python::users_frame;
use rustc_hash::FxHashMap;
use std::rc::Rc;
use std::sync::Arc;
use trace_log::{Entry, Record, record};

/// Names a call stack. The default names none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct StackId {
    /// The index of the log among its process's.
    pub log: usize,
    /// The number that the log gives it.
    pub number: u32,
}

enum Stack {
    Addresses(Vec<Address>),
    /// With the stack of the native frames inside them.
    Python(Vec<Frame>, StackId),
    Resolved(Resolved),
}

struct Resolved {
    /// Those that have a line.
    frames: Arc<[Frame]>,
    innermost_file: Option<Text>,
    site: Site,
}

impl Stack {
    fn resolved(mut frames: Vec<Frame>) -> Self {
        let named = frames.pop_if(|frame| frame.source.file.is_empty());
        let innermost_file = frames.first().map(|frame| frame.source.file.clone());
        frames.retain(|frame| frame.source.line > 0);
        let site = Site {
            source: frames.first().map(|frame| frame.source.clone()),
            function: named.and_then(|frame| frame.function).map(Into::into),
        };
        Self::Resolved(Resolved { frames: frames.into(), innermost_file, site })
    }

    /// A line in the user's own extension comes before any of Python's.
    fn with_python(native: &[Frame], mut python: Vec<Frame>) -> Self {
        python.retain(|frame| frame.source.line > 0 && &*frame.source.file != "<shim>");
        let files = Vec::from_iter(python.iter().map(|frame| &*frame.source.file));
        let users = native.first().or_else(|| python.get(users_frame(&files)?));
        let source = users.map(|frame| frame.source.clone());
        let innermost_file = source.as_ref().map(|own| own.file.clone());
        let (frames, site) = ([native, &python].concat().into(), Site { source, function: None });
        Self::Resolved(Resolved { frames, innermost_file, site })
    }
}

/// The texts and stacks of one process. A stack's lines are looked up when they are first asked for.
#[derive(Default)]
pub struct Definitions {
    /// By log and id.
    texts: FxHashMap<(usize, u32), Text>,
    /// By log and path: the file that was last loaded from there.
    modules: FxHashMap<(usize, u32), Rc<Module>>,
    stacks: FxHashMap<StackId, Stack>,
    symbolizer: Symbolizer,
}

/// The tail of a `StackLines` record.
pub(crate) fn encode(frames: &[Frame]) -> String {
    let fields = |Frame { function, source }: &Frame| {
        format!("{}\0{}\0{}\0", source.line, function.as_deref().unwrap_or_default(), source.file)
    };
    frames.iter().map(fields).collect()
}

fn decode(tail: &str) -> Vec<Frame> {
    let mut fields = tail.split_terminator('\0');
    let next = || {
        let (line, function) = (fields.next()?.parse().ok()?, fields.next()?);
        let function = (!function.is_empty()).then(|| function.into());
        Some(Frame { function, source: Source { file: fields.next()?.into(), line } })
    };
    std::iter::from_fn(next).collect()
}

impl Definitions {
    /// Returns whether the record is a definition, which is then kept.
    #[inline]
    pub fn take(&mut self, entry: &Entry) -> bool {
        let (log, text) = (entry.log, || String::from_utf8_lossy(entry.tail));
        match entry.record {
            Record::Text(&record::Text { id, .. }) => {
                drop(self.texts.insert((log, id), text().into()))
            }
            Record::Module(&record::Module { path: id, size, modified_unix_ns, .. }) => {
                let module = Module {
                    path: self.text(log, id),
                    size,
                    modified_unix_ns,
                    build_id: Vec::new(),
                };
                self.modules.insert((log, id), module.into());
            }
            Record::BuildId(&record::BuildId { path, .. }) => {
                if let Some(module) = self.modules.get_mut(&(log, path)) {
                    Rc::make_mut(module).build_id = entry.tail.into();
                }
            }
            Record::StackLines(&record::StackLines { id: number }) => {
                self.stacks.insert(StackId { log, number }, Stack::resolved(decode(&text())));
            }
            Record::PythonStack(&record::PythonStack { id: number, native, .. }) => {
                let stack = Stack::Python(decode(&text()), StackId { log, number: native });
                self.stacks.insert(StackId { log, number }, stack);
            }
            Record::Stack(&record::Stack { id: number, .. }) => {
                let locate = |record::Frame { path, offset }| {
                    Some((self.modules.get(&(log, path))?.clone(), offset))
                };
                let addresses = || Stack::Addresses(entry.elements().filter_map(locate).collect());
                self.stacks.entry(StackId { log, number }).or_insert_with(addresses);
            }
            _ => return false,
        }
        true
    }

    /// Empty if the log defines no text with this id.
    pub fn text(&self, log: usize, id: u32) -> Text {
        self.texts.get(&(log, id)).cloned().unwrap_or_default()
    }

    fn resolved(&mut self, id: StackId) -> Option<&Resolved> {
        if let Stack::Python(frames, native) = self.stacks.get_mut(&id)? {
            let (frames, native) = (std::mem::take(frames), *native);
            let is_native = !matches!(self.stacks.get(&native), Some(Stack::Python(..)));
            let inner = if is_native { self.stack(native) } else { Arc::default() };
            self.stacks.insert(id, Stack::with_python(&inner, frames));
        }
        let stack = self.stacks.get_mut(&id)?;
        if let Stack::Addresses(addresses) = stack {
            *stack = Stack::resolved(self.symbolizer.user_frames(addresses));
        }
        if let Stack::Resolved(resolved) = stack { Some(resolved) } else { None }
    }

    /// The stack's frames in the user's code and all of Python's, innermost first.
    pub fn stack(&mut self, id: StackId) -> Arc<[Frame]> {
        self.resolved(id).map(|stack| stack.frames.clone()).unwrap_or_default()
    }

    /// The innermost line of the user's.
    pub fn source(&mut self, id: StackId) -> Option<Source> {
        self.resolved(id)?.site.source.clone()
    }

    /// That line, or else the name of a function.
    pub fn site(&mut self, id: StackId) -> Site {
        self.resolved(id).map(|stack| stack.site.clone()).unwrap_or_default()
    }

    /// The innermost file of the user's, even where the compiler gave the code no line.
    pub fn file(&mut self, id: StackId) -> Option<Text> {
        self.resolved(id)?.innermost_file.clone()
    }

    /// The files that a lookup needed, and that are gone or no longer those that ran.
    pub fn changed_files(&self) -> &[Text] {
        &self.symbolizer.changed
    }

    /// The frames of each stack that has none stored yet, and whose files are all still there.
    pub(crate) fn look_up_the_rest(mut self) -> Vec<(StackId, Vec<Frame>)> {
        let look_up = |(id, stack)| {
            let Stack::Addresses(addresses) = stack else { return None };
            let frames = self.symbolizer.user_frames(&addresses);
            (!self.symbolizer.lacks_file_of(&addresses)).then_some((id, frames))
        };
        let mut found = Vec::from_iter(self.stacks.into_iter().filter_map(look_up));
        found.sort_by_key(|&(id, _)| id);
        found
    }
}
