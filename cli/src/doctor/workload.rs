//! The HIP program that `dagprof doctor --check` runs, traced and untraced.
//!
//! It has a graph that branches, and a chain whose launches wrap a queue's ring with the host far
//! ahead. Their steps are kernels that differ only in their arguments and in their shared memory.
//! Matching ignores the latter, which thus shows whether a dispatch got the right node. Without a
//! compiler, the steps are fills, and their length shows it.

use super::hiprtc;
use super::trial::PATIENCE_SECONDS;
use anyhow::{Result, ensure};
use bindings::hip::{dim3, hipKernelNodeParams, hipMemcpyDeviceToDevice, hipMemsetParams};
use playback::{Hip, call};
use std::ffi::{CStr, c_void};
use std::ptr::null_mut;
use std::time::Duration;

pub struct Plan {
    pub nodes: u32,
    pub launches: usize,
}

/// A fill, four steps side by side, and a copy.
pub const BRANCHING: Plan = Plan { nodes: 6, launches: 50 };
/// More than twice the 16,384 packets of HIP's largest default ring.
pub const CHAIN: Plan = Plan { nodes: 400, launches: 100 };

/// The shared memory of a step that is a kernel, or the length of one that is a fill.
pub fn bytes_of_step(node: u32) -> u32 {
    16 * (node + 1)
}

const SOURCE: &CStr =
    cr#"extern "C" __global__ void accumulate(unsigned *total, const unsigned *step) {
    *total += *step;
}"#;
/// Each node has a part of the memory to itself.
const PART_BYTES: usize = 8192;
const PARTS: usize = (BRANCHING.nodes + CHAIN.nodes) as usize;
const FILLED: u8 = 1;

type Handle = usize;

struct Builder {
    hip: Hip,
    kernel: Option<Handle>,
    memory: usize,
    graph: Handle,
    /// That of the graph's node 0.
    first_part: usize,
}

impl Builder {
    fn part(&self, node: u32) -> usize {
        self.memory + (self.first_part + node as usize) * PART_BYTES
    }

    fn fill(&self, node: u32, bytes: usize, after: &[Handle]) -> Result<Handle> {
        let (dst, value) = (self.part(node) as *mut c_void, FILLED.into());
        let fill =
            hipMemsetParams { dst, elementSize: 1, height: 1, pitch: 0, value, width: bytes };
        let mut made = 0;
        // SAFETY: the arguments have the types of HIP's interface, and the memory is the node's.
        unsafe {
            call!(
                self.hip,
                hipGraphAddMemsetNode(
                    &raw mut made,
                    self.graph,
                    after.as_ptr(),
                    after.len(),
                    &raw const fill
                )
            )?
        };
        Ok(made)
    }

    fn step(&self, node: u32, after: &[Handle]) -> Result<Handle> {
        let Some(kernel) = self.kernel else {
            return self.fill(node, bytes_of_step(node) as usize, after);
        };
        let mut values = [self.part(node), self.memory];
        let mut pointers = values.each_mut().map(|value| std::ptr::from_mut(value).cast());
        let one = dim3 { x: 1, y: 1, z: 1 };
        let parameters = hipKernelNodeParams {
            blockDim: one,
            extra: null_mut(),
            func: kernel as *mut c_void,
            gridDim: one,
            kernelParams: pointers.as_mut_ptr(),
            sharedMemBytes: bytes_of_step(node),
        };
        let mut made = 0;
        // SAFETY: the arguments have the types of HIP's interface, and HIP copies the parameters.
        unsafe {
            call!(
                self.hip,
                hipGraphAddKernelNode(
                    &raw mut made,
                    self.graph,
                    after.as_ptr(),
                    after.len(),
                    &raw const parameters
                )
            )?
        };
        Ok(made)
    }

    fn add_branching(&self) -> Result<()> {
        let (root, last) = (self.fill(0, PART_BYTES, &[])?, BRANCHING.nodes - 1);
        let steps: Vec<_> =
            (1..last).map(|node| self.step(node, &[root])).collect::<Result<_>>()?;
        let mut made: Handle = 0;
        // SAFETY: the arguments have the types of HIP's interface, and both parts are allocated.
        unsafe {
            call!(
                self.hip,
                hipGraphAddMemcpyNode1D(
                    &raw mut made,
                    self.graph,
                    steps.as_ptr(),
                    steps.len(),
                    self.part(last),
                    self.part(0),
                    PART_BYTES,
                    hipMemcpyDeviceToDevice
                )
            )
        }
    }

    fn add_chain(&self) -> Result<()> {
        let add = |before: Option<Handle>, node| self.step(node, before.as_slice()).map(Some);
        (0..CHAIN.nodes).try_fold(None, add).map(drop)
    }

    fn run(
        &mut self,
        plan: &Plan,
        add_nodes: fn(&Self) -> Result<()>,
        stream: Handle,
    ) -> Result<()> {
        let (hip, mut exec) = (self.hip, 0_usize);
        // SAFETY: the arguments have the types of HIP's interface, and each result has a place.
        unsafe {
            call!(hip, hipGraphCreate(&raw mut self.graph, 0_u32))?;
            add_nodes(self)?;
            call!(hip, hipGraphInstantiateWithFlags(&raw mut exec, self.graph, 0_u64))?;
            (0..plan.launches).try_for_each(|_| call!(hip, hipGraphLaunch(exec, stream)))?;
            call!(hip, hipStreamSynchronize(stream))?;
        }
        self.first_part += plan.nodes as usize;
        Ok(())
    }
}

/// Prints the number of GPUs, what the steps were, and the first word of each node's memory.
pub fn run(gpu: i32) -> Result<()> {
    // SAFETY: the call has no precondition.
    unsafe { libc::alarm(PATIENCE_SECONDS) };
    let hip = Hip::load()?;
    let gpus = hip.device_count()?;
    let [mut memory, mut stream, mut module, mut function] = [0_usize; 4];
    let mut results = vec![0_u8; PARTS * PART_BYTES];
    // SAFETY: the arguments have the types of HIP's interface, and each result has a place.
    let has_kernel = unsafe {
        call!(hip, hipSetDevice(gpu))?;
        let code = hiprtc::compile(SOURCE)?;
        if let Some(code) = &code {
            call!(hip, hipModuleLoadData(&raw mut module, code.as_ptr()))?;
            call!(hip, hipModuleGetFunction(&raw mut function, module, c"accumulate".as_ptr()))?;
        }
        call!(hip, hipMalloc(&raw mut memory, results.len()))?;
        call!(hip, hipMemcpyHtoD(memory, results.as_ptr(), results.len()))?;
        call!(hip, hipStreamCreate(&raw mut stream))?;

        let kernel = code.is_some().then_some(function);
        let mut builder = Builder { hip, kernel, memory, graph: 0, first_part: 0 };
        builder.run(&BRANCHING, Builder::add_branching, stream)?;
        builder.run(&CHAIN, Builder::add_chain, stream)?;
        call!(hip, hipMemcpyDtoH(results.as_mut_ptr(), memory, results.len()))?;
        code.is_some()
    };
    // Untraced, HIP 7.2 can hang or crash if an exec's end or the exit overtakes its completion
    // handlers. So the execs are left alone, and the handlers get some time.
    std::thread::sleep(Duration::from_millis(100));
    let parts = Vec::from_iter(results.chunks(PART_BYTES));
    let copied = parts[BRANCHING.nodes as usize - 1];
    ensure!(copied.iter().all(|&byte| byte == FILLED), "its copy is wrong");
    let steps = if has_kernel {
        "kernels, fills and copies"
    } else {
        "fills and copies (there is no libhiprtc)"
    };
    println!("{gpus}\n{steps}\n{:?}", Vec::from_iter(parts.iter().map(|part| &part[..4])));
    Ok(())
}
