//! The calling thread's Python frames.
//!
//! They are read without the GIL, which the thread may have released and another may hold. That is
//! sound: only a thread itself changes its stack, and its frames keep their code objects alive, which
//! never change.

use super::interpreter::{self, Interpreter, Layout, Object, field, type_of};
use crate::c_slice;
use std::borrow::Cow;

/// Of a deeper stack, the outermost frames are left out.
const MOST_FRAMES: usize = 256;
/// Python 3.14 keeps flags in the low bits of a frame's references.
const TAGS: usize = 3;

/// It is valid until the thread returns to Python.
#[derive(Clone, Copy)]
pub struct Frame {
    python: &'static Interpreter,
    layout: &'static Layout,
    pub address: Object,
    pub code: Object,
}

/// Innermost first. For a thread of a Python that cannot be read, its version.
#[inline]
pub fn of_this_thread() -> Option<Result<impl Iterator<Item = Frame> + Clone, &'static str>> {
    let python = interpreter::get()?;
    // SAFETY: neither needs the GIL. Python frees other threads' states only once the first gives 0.
    let state = unsafe {
        ((python.call.Py_IsInitialized)() != 0)
            .then(|| (python.call.PyGILState_GetThisThreadState)())
    };
    let state = state.filter(|&state| state != 0)?;
    let layout = match &python.layout {
        Ok(layout) => *layout,
        Err(version) => return Some(Err(version)),
    };
    let follow = |address, offset| {
        // SAFETY: the thread's own state and frames are alive, and the layout is this version's.
        Some(unsafe { field::<Object>(address, offset) }).filter(|&next| next != 0)
    };
    let innermost =
        layout.current_frame.iter().try_fold(state, |from, &offset| follow(from, offset))?;
    let frames =
        std::iter::successors(Some(innermost), move |&frame| follow(frame, layout.previous));
    Some(Ok(frames.take(MOST_FRAMES).filter_map(move |address| {
        let code = follow(address, layout.code)? & !TAGS;
        // SAFETY: the frame holds a reference. One that marks a call from C holds `None`.
        (code != 0 && unsafe { type_of(code) } == python.code_type).then_some(Frame {
            python,
            layout,
            address,
            code,
        })
    })))
}

/// # Safety
/// The string is alive, for as long as the result is.
pub unsafe fn text<'a>(layout: &Layout, string: Object) -> Cow<'a, str> {
    const LENGTH: usize = 16;
    const FLAGS: usize = 32;
    const COMPACT: u8 = 1 << 5;
    const ASCII: u8 = 1 << 6;
    fn decoded<T: Copy + Into<u32>>(points: &[T]) -> Cow<'static, str> {
        let letter =
            |&point: &T| char::from_u32(point.into()).unwrap_or(char::REPLACEMENT_CHARACTER);
        points.iter().map(letter).collect()
    }
    // SAFETY: the caller's promise. The flags say where the characters are, and how wide.
    unsafe {
        let (length, flags) = (field::<usize>(string, LENGTH), field::<u8>(string, FLAGS));
        let start = string + layout.characters[usize::from(flags & ASCII == 0)];
        match flags >> 2 & 7 {
            _ if flags & COMPACT == 0 => "".into(),
            _ if flags & ASCII != 0 => {
                str::from_utf8_unchecked(c_slice(start as *const u8, length)).into()
            }
            1 => decoded(c_slice(start as *const u8, length)),
            2 => decoded(c_slice(start as *const u16, length)),
            _ => decoded(c_slice(start as *const u32, length)),
        }
    }
}

// In all of these, the frame and its code are alive, and the layout is their version's.
impl Frame {
    pub fn file(&self) -> Cow<'_, str> {
        // SAFETY: as above.
        unsafe { text(self.layout, field(self.code, self.layout.file)) }
    }

    /// With its class, from Python 3.11 on.
    pub fn function(&self) -> Cow<'_, str> {
        // SAFETY: as above.
        unsafe { text(self.layout, field(self.code, self.layout.name)) }
    }

    /// Of the instruction that it is at, in bytes.
    pub fn offset(&self) -> i32 {
        let (frame, at) = (self.address, self.layout.instruction);
        // SAFETY: as above.
        unsafe {
            match self.layout.instructions {
                Some(first) => field::<usize>(frame, at).wrapping_sub(self.code + first) as i32,
                None => field::<i32>(frame, at) * 2,
            }
        }
    }

    /// 0 for code that the interpreter made up.
    pub fn line(&self) -> u32 {
        // SAFETY: as above. It only reads the code's table of lines.
        unsafe { (self.python.call.PyCode_Addr2Line)(self.code, self.offset()) }.max(0) as u32
    }

    /// # Safety
    /// The function has a parameter, which no inner function uses.
    pub unsafe fn first_argument(&self) -> Object {
        // SAFETY: as above, and the caller's promise.
        unsafe { field::<Object>(self.address, self.layout.first_local) & !TAGS }
    }
}
