//! The text of one record. A trace has millions, so their keys are written as they stand.

use graph_model::{Arguments, Text};

/// Opens an object, and writes its first fields.
macro_rules! open {
    ($text:expr, $key:ident: $value:expr $(, $($rest:tt)*)?) => {
        $text.extend_from_slice(concat!("{\"", stringify!($key), "\":").as_bytes());
        $value.write($text);
        $(fields!($text, $($rest)*);)?
    };
}

/// Adds fields to the object that is open.
macro_rules! fields {
    ($text:expr, $($key:ident: $value:expr),* $(,)?) => {$(
        $text.extend_from_slice(concat!(",\"", stringify!($key), "\":").as_bytes());
        $value.write($text);
    )*};
}

pub(super) use {fields, open};

/// The value of a field.
pub trait Field {
    fn write(&self, text: &mut Vec<u8>);
}

macro_rules! integers {
    ($($type:ty)*) => {$(
        impl Field for $type {
            fn write(&self, text: &mut Vec<u8>) {
                text.extend_from_slice(itoa::Buffer::new().format(*self).as_bytes());
            }
        }
    )*};
}
integers!(i32 i64 u32 u64 usize);

impl Field for str {
    fn write(&self, text: &mut Vec<u8>) {
        serde_json::to_writer(text, self).expect("a list of bytes takes any text");
    }
}

impl Field for Text {
    fn write(&self, text: &mut Vec<u8>) {
        str::write(self, text);
    }
}

impl<T: Field> Field for Option<T> {
    fn write(&self, text: &mut Vec<u8>) {
        match self {
            Some(value) => value.write(text),
            None => text.extend_from_slice(b"null"),
        }
    }
}

/// Sizes along x, y and z.
impl Field for [u32; 3] {
    fn write(&self, text: &mut Vec<u8>) {
        open!(text, x: self[0], y: self[1], z: self[2]);
        text.push(b'}');
    }
}

impl Field for Arguments {
    fn write(&self, text: &mut Vec<u8>) {
        text.push(b'[');
        for argument in self.iter() {
            open!(text, type: argument.type_name(), name: argument.name(), value: argument.to_string());
            text.extend_from_slice(b"},");
        }
        text.pop_if(|last| *last == b',');
        text.push(b']');
    }
}

/// How rocprofv3 writes the id of an object.
pub struct Handle<T>(pub T);

impl<T: Field> Field for Handle<T> {
    fn write(&self, text: &mut Vec<u8>) {
        open!(text, handle: self.0);
        text.push(b'}');
    }
}

/// An object whose fields the function writes, starting with `open!`.
pub struct Object<F>(pub F);

impl<F: Fn(&mut Vec<u8>)> Field for Object<F> {
    fn write(&self, text: &mut Vec<u8>) {
        self.0(text);
        text.push(b'}');
    }
}
