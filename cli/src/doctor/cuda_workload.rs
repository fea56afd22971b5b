//! The CUDA program that the doctor runs. It needs only the driver, which compiles its kernel.

use super::trial::PATIENCE_SECONDS;
use anyhow::{Result, ensure};
use bindings::cuda::{CUDA_KERNEL_NODE_PARAMS, CUfunction};
use libloading::Library;
use std::ffi::{CStr, c_void};

pub const LAUNCHES: u32 = 20;
/// The first comes before all others, and the last after them. Node `n` has `n + 1` blocks.
pub const NODES: u32 = 16;
const NO_DEVICE: i32 = 100;
/// Each block adds 1 to its node's count.
const KERNEL: &CStr = c".version 7.0
.target sm_50
.address_size 64
.visible .entry count_blocks(.param .u64 count) {
  .reg .u64 %count;
  ld.param.u64 %count, [count];
  red.add.u32 [%count], 1;
  ret;
}";

/// Each argument goes as a word, which holds any integer or pointer that these functions take.
///
/// # Safety
/// They are what the function expects.
unsafe fn status<const N: usize>(driver: &Library, name: &str, given: [usize; N]) -> Result<i32> {
    let [a, b, c, d, e] = std::array::from_fn(|index| given.get(index).copied().unwrap_or(0));
    // SAFETY: the caller's promise. A function ignores the registers past its last argument.
    Ok(unsafe {
        driver.get::<unsafe extern "C" fn(usize, usize, usize, usize, usize) -> i32>(name)?(
            a, b, c, d, e,
        )
    })
}

/// Prints its results, and then the number of GPUs.
pub fn run(gpu: u32) -> Result<()> {
    let [mut gpus, mut context, mut module, mut function] = [0_usize; 4];
    let [mut memory, mut graph, mut exec] = [0_usize; 3];
    let (mut counts, mut nodes) = ([0_u32; NODES as usize], Vec::<usize>::new());
    // SAFETY: the arguments have the types of CUDA's interface, and each result has a place.
    unsafe {
        libc::alarm(PATIENCE_SECONDS);
        let driver = Library::new("libcuda.so.1")?;
        macro_rules! call {
            ($name:ident($($argument:expr),*)) => {{
                let status = status(&driver, stringify!($name), [$($argument as usize),*])?;
                ensure!(status == 0, "{} gave error {status}", stringify!($name));
            }};
        }
        if status(&driver, "cuInit", [0])? == NO_DEVICE {
            println!("\n0");
            return Ok(());
        }
        call!(cuDeviceGetCount(&raw mut gpus));
        call!(cuDevicePrimaryCtxRetain(&raw mut context, gpu));
        call!(cuCtxSetCurrent(context));
        call!(cuModuleLoadData(&raw mut module, KERNEL.as_ptr()));
        call!(cuModuleGetFunction(&raw mut function, module, c"count_blocks".as_ptr()));
        call!(cuMemAlloc_v2(&raw mut memory, size_of_val(&counts)));
        call!(cuMemsetD8_v2(memory, 0_u8, size_of_val(&counts)));
        call!(cuGraphCreate(&raw mut graph, 0_u32));
        for id in 0..NODES {
            let (mut node, mut count) = (0_usize, memory + 4 * id as usize);
            let mut arguments = [(&raw mut count).cast::<c_void>()];
            let parameters = CUDA_KERNEL_NODE_PARAMS {
                func: function as CUfunction,
                gridDimX: id + 1,
                gridDimY: 1,
                gridDimZ: 1,
                blockDimX: 1,
                blockDimY: 1,
                blockDimZ: 1,
                kernelParams: arguments.as_mut_ptr(),
                ..Default::default()
            };
            let after = if id + 1 == NODES { &nodes[1..] } else { &nodes[..nodes.len().min(1)] };
            call!(cuGraphAddKernelNode_v2(
                &raw mut node,
                graph,
                after.as_ptr(),
                after.len(),
                &raw const parameters
            ));
            nodes.push(node);
        }
        call!(cuGraphInstantiateWithFlags(&raw mut exec, graph, 0_u64));
        for _ in 0..LAUNCHES {
            call!(cuGraphLaunch(exec, 0_usize));
        }
        call!(cuMemcpyDtoH_v2(counts.as_mut_ptr(), memory, size_of_val(&counts)));
        // Its handlers run at exit.
        std::mem::forget(driver);
    }
    println!("{counts:?}\n{gpus}");
    Ok(())
}
