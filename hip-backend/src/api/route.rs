//! The path from a stub to a wrapper. It leaves arguments and return address as they were.

use super::{rccl, wrappers};
use crate::base::context;
use crate::base::functions::{FUNCTIONS, Function, with_undeclared};
use crate::base::scope::{BANKS, Scope};
use crate::{LOG, record};
use std::arch::naked_asm;
use trace_log::Extra;
use trace_log::calls::Api;

const STUB_SIZE: usize = 16;

/// Stubs for each library's functions, handed out in place of the functions' own addresses.
#[unsafe(naked)]
extern "C" fn banks() {
    naked_asm!(
        ".set dagprof_stub, {functions}",
        ".rept {banks} * {functions}",
        ".balign {size}",
        "mov r11d, offset dagprof_stub",
        "jmp {route}",
        ".set dagprof_stub, dagprof_stub + 1",
        ".endr",
        functions = const FUNCTIONS.len(),
        banks = const BANKS,
        size = const STUB_SIZE,
        route = sym route,
    )
}

/// A stub that traces calls of the function at `real`, or else that address itself.
pub fn stub_for(function: Function, real: usize) -> usize {
    let first = (banks as *const () as usize).next_multiple_of(STUB_SIZE);
    let stub = |bank| first + (bank * FUNCTIONS.len() + function as usize) * STUB_SIZE;
    Scope::bank_for(function, real).map_or(real, stub)
}

struct Banks;

impl wrappers::Stubs for Banks {
    const STUB_FOR: fn(Function, usize) -> usize = stub_for;
}

macro_rules! export {
    ($($name:ident $arguments:tt -> $result:ty, $stream:tt;)*) => {$(
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        extern "C" fn $name() {
            naked_asm!("mov r11d, {}", "jmp {}", const Function::$name as u32, sym route)
        }
    )*};
}

macro_rules! export_all {
    ($($hip:tt)*) => { with_undeclared! { export $($hip)* } };
}

bindings::hip_functions!(export_all);

/// Entered with the stub's number in r11. Exported stubs come first, then each bank's.
#[unsafe(naked)]
extern "C" fn route() {
    naked_asm!(
        ".cfi_startproc",
        "sub rsp, 120",
        ".cfi_adjust_cfa_offset 120",
        "mov [rsp], rdi",
        "mov [rsp + 8], rsi",
        "mov [rsp + 16], rdx",
        "mov [rsp + 24], rcx",
        "mov [rsp + 32], r8",
        "mov [rsp + 40], r9",
        // No function takes more than two floating-point arguments.
        "movups [rsp + 48], xmm0",
        "movups [rsp + 64], xmm1",
        "movups [rsp + 80], xmm2",
        "movups [rsp + 96], xmm3",
        "mov edi, r11d",
        "mov rsi, [rsp + 120]",
        "call {choose}",
        "mov rdi, [rsp]",
        "mov rsi, [rsp + 8]",
        "mov rdx, [rsp + 16]",
        "mov rcx, [rsp + 24]",
        "mov r8, [rsp + 32]",
        "mov r9, [rsp + 40]",
        "movups xmm0, [rsp + 48]",
        "movups xmm1, [rsp + 64]",
        "movups xmm2, [rsp + 80]",
        "movups xmm3, [rsp + 96]",
        "add rsp, 120",
        ".cfi_adjust_cfa_offset -120",
        "jmp rax",
        ".cfi_endproc",
        choose = sym choose,
    )
}

/// Where the call goes on.
extern "C" fn choose(stub: u32, caller: usize) -> usize {
    let function = FUNCTIONS[stub as usize % FUNCTIONS.len()];
    let scope = match stub as usize / FUNCTIONS.len() {
        0 => Scope::of_caller(caller),
        bank => Scope::of_bank(bank - 1),
    };
    let real = match scope.find(function) {
        Some(real) => real,
        // Only a weak reference gets here: the program would not have loaded without us.
        None if function.is_roctx() => absent::<0> as *const () as usize,
        None => return absent::<NOT_SUPPORTED> as *const () as usize,
    };
    let is_followed = match function.api() {
        None => !function.only_asks() || collector::wants(Extra::Calls) || record::is_on(),
        Some(Api::Rccl) => rccl::is_followed(),
        Some(api) => {
            collector::wants(Extra::CallsOf(api)) || (function.is_registration() && record::is_on())
        }
    };
    if LOG.is_off() || !is_followed || !context::prepare(scope, real) {
        real
    } else {
        wrappers::address_of::<Banks>(function)
    }
}

const NOT_SUPPORTED: u64 = bindings::hip::hipErrorNotSupported as u64;

extern "C" fn absent<const RESULT: u64>() -> u64 {
    RESULT
}
