//! Kernels are not executed. A host function does the work of each: the program's twin of it, or
//! the simulator's own for the runtimes' blit kernels. Any other only takes time.

use super::time_model::TimeModel;
use super::{images, loaded_image, transfer};
use crate::driver::Driver;
use crate::{fail, lock};
use bindings::hsa::hsa_kernel_dispatch_packet_t;
use code_object::{Blit, Kernel, Operation, Region, Source};
use std::collections::HashMap;
use std::ffi::{CString, c_void};

/// `SimDispatch` in `include/sim_gpu.h`.
#[repr(C)]
pub struct Dispatch {
    pub grid: [u32; 3],
    block: [u32; 3],
    gpu: u32,
    pub hold_completion: u32,
    pub duration_ns: u64,
    pub tag: u64,
}

type Twin = unsafe extern "C" fn(*const c_void, *mut Dispatch);

enum Code {
    Twin(Kernel, Twin),
    Twinless(Kernel, TimeModel),
    HipBlit(Kernel),
    /// One of ROCr's three, which are in no code object and have no name.
    RocrBlit,
}

const DEFAULT_DURATION_NS: u64 = 2000;

pub struct Kernels {
    chosen_duration_ns: Option<u64>,
    /// Of the time model. `None` if every kernel must have a twin.
    seed: Option<u64>,
    by_descriptor: HashMap<u64, Code>,
}

pub fn number_in(variable: &str) -> Option<u64> {
    let text = std::env::var(variable).ok()?;
    Some(text.parse().unwrap_or_else(|_| fail(format_args!("{variable}={text} is no number"))))
}

impl Kernels {
    pub fn new() -> Self {
        let requires_twins = number_in("SIM_GPU_REQUIRE_TWINS").is_some_and(|flag| flag != 0);
        Self {
            chosen_duration_ns: number_in("SIM_GPU_KERNEL_NS"),
            seed: (!requires_twins).then(|| number_in("SIM_GPU_SEED").unwrap_or(0)),
            by_descriptor: HashMap::new(),
        }
    }

    /// ROCr flushes the caches when it loads code, which may take the place of unloaded code.
    pub fn forget(&mut self) {
        self.by_descriptor.clear();
    }

    /// Does the dispatch's work. Returns the kernel's name, and how the dispatch went.
    pub fn run(
        &mut self,
        driver: &Driver,
        packet: &hsa_kernel_dispatch_packet_t,
        gpu: usize,
    ) -> (&str, Dispatch) {
        let mut dispatch = Dispatch {
            grid: [packet.grid_size_x, packet.grid_size_y, packet.grid_size_z],
            block: [packet.workgroup_size_x, packet.workgroup_size_y, packet.workgroup_size_z]
                .map(u32::from),
            gpu: gpu as u32,
            hold_completion: 0,
            duration_ns: self.chosen_duration_ns.unwrap_or(DEFAULT_DURATION_NS),
            tag: 0,
        };
        let (descriptor, kernarg) = (packet.kernel_object, packet.kernarg_address);
        let find = || find_code(driver, descriptor, self.seed);
        let code = self.by_descriptor.entry(descriptor).or_insert_with(find);
        // SAFETY: the packet's arguments are those of its kernel, and name valid memory.
        unsafe {
            let (name, blit) = match code {
                Code::Twin(kernel, twin) => {
                    twin(kernarg, &mut dispatch);
                    return (&kernel.name, dispatch);
                }
                Code::Twinless(kernel, model) => {
                    let modelled = model.next_duration_ns(dispatch.grid, dispatch.block);
                    dispatch.duration_ns = self.chosen_duration_ns.unwrap_or(modelled);
                    return (&kernel.name, dispatch);
                }
                Code::HipBlit(kernel) => {
                    let bytes = std::slice::from_raw_parts(kernarg.cast(), kernel.explicit_size());
                    (
                        kernel.name.as_str(),
                        Blit::decode(kernel, bytes).or_else(|| images::decode(kernel, bytes)),
                    )
                }
                Code::RocrBlit => {
                    ("rocr_blit", rocr_blit(&*kernarg.cast(), packet.grid_size_x.into()))
                }
            };
            let Some(blit) = blit else {
                fail(format_args!("unknown kernel: this form of {name}"))
            };
            (dispatch.duration_ns, dispatch.tag) =
                (transfer::perform(&blit), blit.destination.start);
            (name, dispatch)
        }
    }
}

fn find_code(driver: &Driver, descriptor: u64, seed: Option<u64>) -> Code {
    let Some(buffer) = lock(&driver.memory).buffer_around(descriptor) else {
        fail(format_args!("unknown kernel: {descriptor:#x} is in no buffer"))
    };
    // SAFETY: the buffer is one that the runtime allocated and mapped.
    let Some(kernel) = (unsafe { loaded_image::kernel_at(descriptor, buffer) }) else {
        return Code::RocrBlit;
    };
    if Operation::of(&kernel.name).is_some() {
        return Code::HipBlit(kernel);
    }
    let short = function_name(&kernel.name).unwrap_or(&kernel.name);
    let twin = [&kernel.name, short, "of_any_other"].into_iter().find_map(|name| {
        let symbol = CString::new(format!("twin_{name}")).ok()?;
        // SAFETY: the name is a C string, and a function with such a name is a twin.
        unsafe {
            std::mem::transmute::<*mut c_void, Option<Twin>>(libc::dlsym(
                libc::RTLD_DEFAULT,
                symbol.as_ptr(),
            ))
        }
    });
    match (twin, seed) {
        (Some(twin), _) => Code::Twin(kernel, twin),
        (None, Some(seed)) => {
            let model = TimeModel::new(seed, &kernel.name);
            Code::Twinless(kernel, model)
        }
        (None, None) => fail(format_args!(
            "unknown kernel {}: the program exports no twin_{short}",
            kernel.name
        )),
    }
}

/// A C++ function's own name, without its namespaces and template arguments.
fn function_name(symbol: &str) -> Option<&str> {
    // A SYCL kernel is named after a type, whose own name comes last.
    if symbol.starts_with("_ZTS") {
        let follows_its_length =
            |&at: &usize| symbol[..at].ends_with(&(symbol.len() - at).to_string());
        return (0..symbol.len())
            .filter(|&at| symbol.is_char_boundary(at))
            .rfind(follows_its_length)
            .map(|at| &symbol[at..]);
    }
    let rest = symbol.strip_prefix("_Z")?;
    let (nested, mut rest) = (rest.starts_with('N'), rest.trim_start_matches(['N', 'L']));
    let mut name = None;
    while let Some(digits @ 1..) = rest.find(|character: char| !character.is_ascii_digit()) {
        let (part, after) = rest[digits..].split_at_checked(rest[..digits].parse().ok()?)?;
        (name, rest) = (Some(part), after.trim_start_matches('L'));
        if !nested {
            break;
        }
    }
    name
}

/// Each form's arguments end with the grid's size, in a place of its own. The shortest is tried
/// first, since a longer form's leftovers may follow it.
fn rocr_blit(arguments: &[u64; 11], grid: u64) -> Option<Blit> {
    let [first, second, ..] = *arguments;
    if arguments[3] >> 32 == grid {
        let source = Source::Pattern { address: &raw const arguments[3] as u64, bytes: 4 };
        return Some(Blit {
            destination: Region::linear(first),
            source,
            size: [arguments[2] - first, 1, 1],
        });
    }
    let grid_at =
        [6, 10].into_iter().find(|&index| arguments[index] & u64::from(u32::MAX) == grid)?;
    Some(Blit::copy(second, first, arguments[grid_at - 2] - first))
}
