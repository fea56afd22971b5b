//! Which library's functions a call was meant for. A process may hold several copies of HIP.

use super::functions::{FUNCTIONS, Function};
use super::loader::{self, Object};
use crate::LOG;
use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};

/// How many libraries can have their functions' addresses handed out and still be traced.
pub const BANKS: usize = 8;
const ABSENT: usize = 1;

pub struct Scope {
    /// None for callers in generated code.
    object: Option<Object>,
    /// Whether `object` defines the functions, or calls them.
    is_provider: bool,
    found: [AtomicUsize; FUNCTIONS.len()],
    next_caller: Option<&'static Scope>,
}

/// A list that only grows, so that a forked child finds no lock held.
static CALLERS: AtomicPtr<Scope> = AtomicPtr::new(std::ptr::null_mut());
static PROVIDERS: [OnceLock<Scope>; BANKS] = [const { OnceLock::new() }; BANKS];
static GENERATED_CODE: Scope = Scope::new(None, false);

thread_local! {
    static LAST_CALLER: Cell<&'static Scope> = const { Cell::new(&GENERATED_CODE) };
}

impl Scope {
    const fn new(object: Option<Object>, is_provider: bool) -> Self {
        let found = [const { AtomicUsize::new(0) }; FUNCTIONS.len()];
        Self { object, is_provider, found, next_caller: None }
    }

    #[inline]
    fn contains(&self, address: usize) -> bool {
        self.object.as_ref().is_some_and(|object| object.range.contains(&address))
    }

    #[inline]
    pub fn of_caller(address: usize) -> &'static Self {
        LAST_CALLER.with(|last| {
            if !last.get().contains(address) {
                last.set(Self::of_other_caller(address));
            }
            last.get()
        })
    }

    fn of_other_caller(address: usize) -> &'static Self {
        loop {
            let head = CALLERS.load(Ordering::Acquire);
            // SAFETY: the list holds leaked boxes.
            let next_caller = unsafe { head.as_ref() };
            let mut known = std::iter::successors(next_caller, |scope| scope.next_caller);
            if let Some(scope) = known.find(|scope| scope.contains(address)) {
                return scope;
            }
            let Some(object) = Object::around(address) else { return &GENERATED_CODE };
            let new = Box::leak(Box::new(Self { next_caller, ..Self::new(Some(object), false) }));
            let _ = CALLERS.compare_exchange(head, new, Ordering::Release, Ordering::Relaxed);
        }
    }

    pub fn of_bank(bank: usize) -> &'static Self {
        PROVIDERS.get(bank).and_then(OnceLock::get).unwrap_or(&GENERATED_CODE)
    }

    /// The bank of the library that has the function at `real`, if that can be given one.
    pub fn bank_for(function: Function, real: usize) -> Option<usize> {
        let object = Object::around(real).filter(|_| !loader::is_ours(real))?;
        object.pin();
        let provider = || Self::new(Some(object.clone()), true);
        let bank = PROVIDERS.iter().position(|bank| bank.get_or_init(provider).contains(real));
        match bank {
            Some(bank) => {
                Self::of_bank(bank).found[function as usize].store(real, Ordering::Relaxed)
            }
            None => {
                LOG.notice(
                    "Too many libraries define HIP's functions. Calls to some were not traced.",
                );
            }
        }
        bank
    }

    #[inline]
    pub fn find(&self, function: Function) -> Option<usize> {
        match self.found[function as usize].load(Ordering::Relaxed) {
            0 => self.find_first_time(function),
            ABSENT => None,
            real => Some(real),
        }
    }

    #[cold]
    fn find_first_time(&self, function: Function) -> Option<usize> {
        let real = match &self.object {
            Some(provider) if self.is_provider => provider.find(function.symbol()),
            // After a tail call, the caller that we see may know nothing of HIP.
            caller => bound_for(caller.as_ref(), function)
                .or_else(|| Object::all().iter().find_map(|object| object.find(function.symbol()))),
        };
        if let Some(provider) = real.and_then(Object::around) {
            provider.pin();
        }
        self.found[function as usize].store(real.unwrap_or(ABSENT), Ordering::Relaxed);
        real
    }
}

/// The definition that the loader would have given `caller` without us: the global one, unless
/// that came too late, after both the caller and the copy that it brought along.
pub fn bound_for(caller: Option<&Object>, function: Function) -> Option<usize> {
    let global = loader::find_global(function.symbol());
    let Some((caller, own)) =
        caller.and_then(|caller| Some((caller, caller.find(function.symbol())?)))
    else {
        return global;
    };
    let place = |address| Object::around(address).map_or(0, |object| object.place);
    global.filter(|&global| place(global) <= caller.place.max(place(own))).or(Some(own))
}
