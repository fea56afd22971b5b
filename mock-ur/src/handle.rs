//! A handle is the address of a counted object. The loader passes handles on untouched as long as
//! this is the only adapter.

use crate::Outcome;
use bindings::ur::UR_RESULT_ERROR_INVALID_SIZE;
use std::ffi::c_void;
use std::sync::Arc;

/// # Safety
/// `place` is null or valid.
pub unsafe fn put<T>(place: *mut T, value: T) -> Outcome {
    if !place.is_null() {
        // SAFETY: the caller's promise.
        unsafe { place.write(value) };
    }
    Ok(())
}

/// # Safety
/// `place` is null or valid.
pub unsafe fn hand_out<T, H>(place: *mut *mut H, object: impl Into<Arc<T>>) -> Outcome {
    if place.is_null() {
        Ok(())
    } else {
        // SAFETY: the caller's promise.
        unsafe { put(place, Arc::into_raw(object.into()).cast_mut().cast()) }
    }
}

/// # Safety
/// `handle` is a live one of an object of this type, here and in the next two.
pub unsafe fn get<T>(handle: *mut impl Sized) -> Arc<T> {
    // SAFETY: the caller's promise.
    unsafe {
        Arc::increment_strong_count(handle.cast::<T>());
        Arc::from_raw(handle.cast())
    }
}

pub unsafe fn retain<T>(handle: *mut impl Sized) -> Outcome {
    // SAFETY: the caller's promise.
    unsafe { Arc::increment_strong_count(handle.cast::<T>()) };
    Ok(())
}

pub unsafe fn release<T>(handle: *mut impl Sized) -> Outcome {
    // SAFETY: the caller's promise.
    unsafe { Arc::decrement_strong_count(handle.cast::<T>()) };
    Ok(())
}

/// # Safety
/// `first` is null, or points to `count` elements that outlive the result.
pub unsafe fn list<'a, T>(first: *const T, count: impl TryInto<usize>) -> &'a [T] {
    if first.is_null() {
        &[]
    } else {
        // SAFETY: the caller's promise.
        unsafe { std::slice::from_raw_parts(first, count.try_into().unwrap_or(0)) }
    }
}

/// Where a `GetInfo` call wants its answer: the room, the place, and a place for the size.
pub struct Query(pub usize, pub *mut c_void, pub *mut usize);

impl Query {
    /// # Safety
    /// The places are null or valid, here and in the next two.
    pub unsafe fn all<T: Copy>(self, values: &[T]) -> Outcome {
        let Self(room, place, size) = self;
        // SAFETY: the caller's promise, and the room is checked.
        unsafe {
            if !place.is_null() {
                (room >= size_of_val(values)).then_some(()).ok_or(UR_RESULT_ERROR_INVALID_SIZE)?;
                place.copy_from_nonoverlapping(values.as_ptr().cast(), size_of_val(values));
            }
            put(size, size_of_val(values))
        }
    }

    pub unsafe fn one<T: Copy>(self, value: T) -> Outcome {
        // SAFETY: the caller's promise.
        unsafe { self.all(&[value]) }
    }

    /// Zero, false or an empty text, whichever was asked for.
    pub unsafe fn nothing(self) -> Outcome {
        let zeros = vec![0u8; self.0.max(1)];
        // SAFETY: the caller's promise.
        unsafe { self.all(&zeros) }
    }
}
