//! Questions to HIP that leave no mark on the program's state.

use super::call::Call;
use super::context::untraced;
use super::functions::{Function, signature};
use super::scope::Scope;
use bindings::hip::*;
use collector::{c_bytes, c_slice, without_signals};
use std::ffi::c_void;
use std::ptr::{null, null_mut};

/// The copy of HIP that a call went to.
#[derive(Clone, Copy)]
pub struct Hip(&'static Scope);

/// A graph or a node that HIP may be asked about. Only the call in which it was made may use it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Live<Handle>(Handle);

impl<Handle> Live<Handle> {
    /// # Safety
    /// HIP has accepted or returned the handle in the program's current call, which the result
    /// does not outlive.
    pub unsafe fn new(handle: Handle) -> Self {
        Self(handle)
    }
}

impl<Handle> std::ops::Deref for Live<Handle> {
    type Target = Handle;

    fn deref(&self) -> &Handle {
        &self.0
    }
}

type Graph = Live<hipGraph_t>;
type Node = Live<hipGraphNode_t>;

/// Calls a function of that copy. Gives `None` if it has no such function.
macro_rules! call {
    ($hip:expr, $name:ident($($argument:expr),*)) => {
        ($hip.0.find(Function::$name))
            .map(|real| std::mem::transmute::<usize, signature::$name>(real)($($argument),*))
    };
}

fn succeeded(status: Option<hipError_t>) -> Option<()> {
    (status? == hipSuccess).then_some(())
}

/// Lets handles and results cross to a thread that this one waits for.
struct Lent<T>(T);

// SAFETY: the lender does nothing until the borrower has ended, and HIP's handles are valid on
// every thread.
unsafe impl<T> Send for Lent<T> {}

impl<T> Lent<T> {
    fn take(self) -> T {
        self.0
    }
}

/// Runs `questions` so that `hipGetLastError` stays as it is. Before ROCm 7 every call overwrites
/// the thread's last error, so while one is pending they are asked from another thread.
pub fn ask<R>(call: &Call, questions: impl FnOnce(Hip) -> Option<R>) -> Option<R> {
    let hip = Hip(call.scope);
    // SAFETY: neither function takes an argument.
    unsafe {
        if call!(hip, hipPeekAtLastError())? == hipSuccess {
            let answer = questions(hip);
            call!(hip, hipGetLastError());
            return answer;
        }
    }
    if call.is_on_thread_stream() {
        return None;
    }
    let questions = Lent(questions);
    std::thread::scope(|scope| {
        let asker = || Lent(untraced(hip.0, || questions.take()(hip)));
        let thread = without_signals(|| std::thread::Builder::new().spawn_scoped(scope, asker));
        thread.ok()?.join().ok()?.take()
    })
}

// Streams, kernels and symbols need not be live: HIP looks them up before it uses them.
impl Hip {
    /// In the order in which HIP pairs the nodes of two graphs.
    pub fn nodes(self, Live(graph): Graph) -> Option<Vec<Node>> {
        let mut count = 0;
        // SAFETY: the graph is HIP's, and the list has room for `count` nodes.
        unsafe {
            succeeded(call!(self, hipGraphGetNodes(graph, null_mut(), &mut count)))?;
            let mut nodes = vec![null_mut(); count];
            if count > 0 {
                succeeded(call!(self, hipGraphGetNodes(graph, nodes.as_mut_ptr(), &mut count)))?;
            }
            Some(nodes.into_iter().map(Live).collect())
        }
    }

    pub fn edges(self, Live(graph): Graph) -> Option<Vec<(hipGraphNode_t, hipGraphNode_t)>> {
        let mut count = 0;
        // SAFETY: the graph is HIP's, and both lists have room for `count` nodes.
        unsafe {
            succeeded(call!(self, hipGraphGetEdges(graph, null_mut(), null_mut(), &mut count)))?;
            let (mut from, mut to) = (vec![null_mut(); count], vec![null_mut(); count]);
            if count > 0 {
                succeeded(call!(
                    self,
                    hipGraphGetEdges(graph, from.as_mut_ptr(), to.as_mut_ptr(), &mut count)
                ))?;
            }
            Some(from.into_iter().zip(to).collect())
        }
    }

    pub fn node_type(self, Live(node): Node) -> Option<hipGraphNodeType> {
        let mut kind = 0;
        // SAFETY: the node is HIP's, and the result has a place.
        succeeded(unsafe { call!(self, hipGraphNodeGetType(node, &mut kind)) }).map(|()| kind)
    }

    /// The graph inside the node, if it is a child graph.
    pub fn child(self, node: Node) -> Option<Graph> {
        self.node_type(node).filter(|&kind| kind == hipGraphNodeTypeGraph)?;
        let mut graph = null_mut();
        // SAFETY: the node is HIP's, and the result has a place.
        succeeded(unsafe { call!(self, hipGraphChildGraphNodeGetGraph(*node, &mut graph)) })
            .map(|()| Live(graph))
    }

    /// The result points into the node's own copy of the arguments.
    pub fn kernel_parameters(self, Live(node): Node) -> Option<hipKernelNodeParams> {
        // SAFETY: the node is HIP's, and zeros are a valid value of the plain structure.
        unsafe {
            let mut parameters = std::mem::zeroed();
            succeeded(call!(self, hipGraphKernelNodeGetParams(node, &mut parameters)))
                .map(|()| parameters)
        }
    }

    /// The graph that the stream is being captured into, and the nodes that come last in it.
    pub fn capture(self, stream: hipStream_t) -> Option<(Graph, Vec<Node>)> {
        let (mut status, mut id, mut graph, mut last, mut count) = (0, 0, null_mut(), null(), 0);
        // SAFETY: HIP checks the stream, each result has a place, and `last` has `count` nodes.
        unsafe {
            let info = call!(
                self,
                hipStreamGetCaptureInfo_v2(
                    stream,
                    &mut status,
                    &mut id,
                    &mut graph,
                    &mut last,
                    &mut count
                )
            );
            succeeded(info).filter(|()| status == hipStreamCaptureStatusActive)?;
            Some((Live(graph), c_slice(last, count).iter().copied().map(Live).collect()))
        }
    }

    /// The major and the minor number.
    pub fn version(self) -> Option<(i32, i32)> {
        let mut version = 0;
        // SAFETY: the result has a place.
        succeeded(unsafe { call!(self, hipRuntimeGetVersion(&mut version)) })?;
        Some((version / 10_000_000, version / 100_000 % 100))
    }

    pub fn device(self) -> Option<i32> {
        let mut device = 0;
        // SAFETY: the result has a place.
        succeeded(unsafe { call!(self, hipGetDevice(&mut device)) }).map(|()| device)
    }

    /// Makes HIP load the kernel's code object now, as its first launch would.
    pub fn load(self, kernel: *const c_void) -> Option<()> {
        // SAFETY: HIP checks the kernel, and zeros are a valid value of the plain structure.
        succeeded(unsafe { call!(self, hipFuncGetAttributes(&mut std::mem::zeroed(), kernel)) })
    }

    pub fn symbol_address(self, symbol: *const c_void) -> Option<u64> {
        let mut address = null_mut();
        // SAFETY: HIP checks the symbol, and the result has a place.
        succeeded(unsafe { call!(self, hipGetSymbolAddress(&mut address, symbol)) })
            .map(|()| address as u64)
    }
}

/// The symbol of a kernel that the compiler registered. This sets no error.
pub fn registered_kernel_name(
    scope: &'static Scope,
    function: *const c_void,
) -> Option<&'static [u8]> {
    // SAFETY: HIP only looks the address up, and keeps the name while the kernel is registered.
    let name = unsafe { c_bytes(call!(Hip(scope), hipKernelNameRefByPtr(function, null_mut()))?) };
    (!name.is_empty()).then_some(name)
}

/// The symbol of a kernel from a module. This sets no error.
///
/// # Safety
/// `function` is null or a live handle.
pub unsafe fn module_kernel_name(
    scope: &'static Scope,
    function: hipFunction_t,
) -> Option<&'static [u8]> {
    // SAFETY: the caller's promise.
    unsafe { call!(Hip(scope), hipKernelNameRef(function)).map(|name| c_bytes(name)) }
}
