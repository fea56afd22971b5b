//! The memory that a copy or a fill touches, from the arguments of any call that describes one.

use super::query::ask;
use crate::api::Arguments::{self, *};
use crate::api::Call;
use bindings::hip::*;
use code_object::Region;
use std::ffi::c_void;
use trace_log::record::{Kind, Work};

fn boxed(kind: Kind, destination: Region, source: Region, size: [usize; 3]) -> Work {
    let size = size.map(|length| length as u64);
    Work {
        kind,
        destination: destination.start,
        source: source.start,
        bytes: size.into_iter().fold(1, u64::wrapping_mul),
        span: destination.span(size).max(source.span(size)),
        ..Work::default()
    }
}

fn copy_kind(direction: hipMemcpyKind) -> Kind {
    if direction == hipMemcpyHostToHost { Kind::HOST_COPY } else { Kind::COPY }
}

fn copy(destination: u64, source: u64, bytes: usize, direction: hipMemcpyKind) -> Work {
    boxed(copy_kind(direction), Region::linear(destination), Region::linear(source), [bytes, 1, 1])
}

fn fill(destination: Region, size: [usize; 3]) -> Work {
    boxed(Kind::FILL, destination, Region::default(), size)
}

/// A box that starts at `corner`. An array has no address, and gives an unknown one.
fn pitched(base: *const c_void, pitch: usize, rows: usize, corner: [usize; 3]) -> Region {
    let whole = Region {
        start: base as u64,
        row_pitch: pitch as u64,
        slice_pitch: pitch.wrapping_mul(rows) as u64,
    };
    let start = if base.is_null() { 0 } else { whole.at(corner.map(|index| index as u64)) };
    Region { start, ..whole }
}

fn rows(base: *const c_void, pitch: usize) -> Region {
    pitched(base, pitch, 0, [0; 3])
}

fn copy_3d(copy: &hipMemcpy3DParms) -> Work {
    let side = |memory: hipPitchedPtr, at: hipPos| {
        pitched(memory.ptr, memory.pitch, memory.ysize, [at.x, at.y, at.z])
    };
    let size = [copy.extent.width, copy.extent.height, copy.extent.depth];
    boxed(
        copy_kind(copy.kind),
        side(copy.dstPtr, copy.dstPos),
        side(copy.srcPtr, copy.srcPos),
        size,
    )
}

fn driver_copy_3d(copy: &HIP_MEMCPY3D) -> Work {
    #[allow(non_upper_case_globals)]
    let base = |kind, host: *const c_void, device: *mut c_void| match kind {
        hipMemoryTypeHost => host,
        hipMemoryTypeArray => std::ptr::null(),
        _ => device.cast_const(),
    };
    let to = base(copy.dstMemoryType, copy.dstHost, copy.dstDevice);
    let from = base(copy.srcMemoryType, copy.srcHost, copy.srcDevice);
    boxed(
        Kind::COPY,
        pitched(to, copy.dstPitch, copy.dstHeight, [copy.dstXInBytes, copy.dstY, copy.dstZ]),
        pitched(from, copy.srcPitch, copy.srcHeight, [copy.srcXInBytes, copy.srcY, copy.srcZ]),
        [copy.WidthInBytes, copy.Height, copy.Depth],
    )
}

fn fill_node(node: &hipMemsetParams) -> Work {
    fill(
        rows(node.dst, node.pitch),
        [node.width.wrapping_mul(node.elementSize as usize), node.height, 1],
    )
}

/// # Safety
/// `arguments` are those of `call`.
pub unsafe fn of(call: &Call, arguments: &Arguments) -> Option<Work> {
    let symbol = |symbol, offset: usize| {
        ask(call, |hip| hip.symbol_address(symbol))
            .map_or(0, |start| start.wrapping_add(offset as u64))
    };
    let linear = |start: *mut c_void, count: usize, unit| {
        fill(rows(start, 0), [count.wrapping_mul(unit), 1, 1])
    };
    // SAFETY: the program passes null or valid parameters.
    Some(unsafe {
        match *arguments {
            hipMemcpy(to, from, bytes, direction)
            | hipMemcpy_spt(to, from, bytes, direction)
            | hipMemcpyAsync(to, from, bytes, direction, _)
            | hipMemcpyAsync_spt(to, from, bytes, direction, _)
            | hipMemcpyWithStream(to, from, bytes, direction, _)
            | hipGraphAddMemcpyNode1D(.., to, from, bytes, direction)
            | hipGraphMemcpyNodeSetParams1D(_, to, from, bytes, direction)
            | hipGraphExecMemcpyNodeSetParams1D(.., to, from, bytes, direction) => {
                copy(to as u64, from as u64, bytes, direction)
            }
            hipMemcpyHtoD(to, from, bytes)
            | hipMemcpyHtoDAsync(to, from, bytes, _)
            | hipMemcpyPeer(to, _, from, _, bytes)
            | hipMemcpyPeerAsync(to, _, from, _, bytes, _) => {
                copy(to as u64, from as u64, bytes, hipMemcpyDefault)
            }
            hipMemcpyDtoH(to, from, bytes)
            | hipMemcpyDtoHAsync(to, from, bytes, _)
            | hipMemcpyDtoD(to, from, bytes)
            | hipMemcpyDtoDAsync(to, from, bytes, _) => {
                copy(to as u64, from as u64, bytes, hipMemcpyDefault)
            }
            hipMemcpyToSymbolAsync(to, from, bytes, offset, ..)
            | hipMemcpyToSymbolAsync_spt(to, from, bytes, offset, ..)
            | hipGraphAddMemcpyNodeToSymbol(.., to, from, bytes, offset, _)
            | hipGraphMemcpyNodeSetParamsToSymbol(_, to, from, bytes, offset, _)
            | hipGraphExecMemcpyNodeSetParamsToSymbol(.., to, from, bytes, offset, _) => {
                copy(symbol(to, offset), from as u64, bytes, hipMemcpyDefault)
            }
            hipMemcpyFromSymbolAsync(to, from, bytes, offset, ..)
            | hipMemcpyFromSymbolAsync_spt(to, from, bytes, offset, ..)
            | hipGraphAddMemcpyNodeFromSymbol(.., to, from, bytes, offset, _)
            | hipGraphMemcpyNodeSetParamsFromSymbol(_, to, from, bytes, offset, _)
            | hipGraphExecMemcpyNodeSetParamsFromSymbol(.., to, from, bytes, offset, _) => {
                copy(to as u64, symbol(from, offset), bytes, hipMemcpyDefault)
            }
            hipMemcpy2D(to, to_pitch, from, from_pitch, width, height, direction)
            | hipMemcpy2DAsync(to, to_pitch, from, from_pitch, width, height, direction, _)
            | hipMemcpy2DAsync_spt(to, to_pitch, from, from_pitch, width, height, direction, _) => {
                boxed(
                    copy_kind(direction),
                    rows(to, to_pitch),
                    rows(from, from_pitch),
                    [width, height, 1],
                )
            }
            hipMemcpy3D(copy)
            | hipMemcpy3DAsync(copy, _)
            | hipMemcpy3DAsync_spt(copy, _)
            | hipGraphAddMemcpyNode(.., copy)
            | hipGraphMemcpyNodeSetParams(_, copy) => copy_3d(copy.as_ref()?),
            hipGraphExecMemcpyNodeSetParams(.., copy) => copy_3d(copy.as_ref()?),
            hipDrvMemcpy3D(copy)
            | hipDrvMemcpy3DAsync(copy, _)
            | hipDrvGraphAddMemcpyNode(.., copy, _)
            | hipDrvGraphMemcpyNodeSetParams(_, copy)
            | hipDrvGraphExecMemcpyNodeSetParams(.., copy, _) => driver_copy_3d(copy.as_ref()?),
            hipMemset(to, _, count)
            | hipMemset_spt(to, _, count)
            | hipMemsetAsync(to, _, count, _)
            | hipMemsetAsync_spt(to, _, count, _)
            | hipMemsetD8(to, _, count)
            | hipMemsetD8Async(to, _, count, _) => linear(to, count, 1),
            hipMemsetD16(to, _, count) | hipMemsetD16Async(to, _, count, _) => linear(to, count, 2),
            hipMemsetD32(to, _, count) | hipMemsetD32Async(to, _, count, _) => linear(to, count, 4),
            hipMemset2D(to, pitch, _, width, height)
            | hipMemset2DAsync(to, pitch, _, width, height, _)
            | hipMemset2DAsync_spt(to, pitch, _, width, height, _) => {
                fill(rows(to, pitch), [width, height, 1])
            }
            hipMemset3D(to, _, size)
            | hipMemset3DAsync(to, _, size, _)
            | hipMemset3DAsync_spt(to, _, size, _) => fill(
                pitched(to.ptr, to.pitch, to.ysize, [0; 3]),
                [size.width, size.height, size.depth],
            ),
            hipGraphAddMemsetNode(.., node)
            | hipGraphMemsetNodeSetParams(_, node)
            | hipGraphExecMemsetNodeSetParams(.., node) => fill_node(node.as_ref()?),
            // Before ROCm 7 these took a structure of another layout, so the memory stays unknown.
            hipDrvGraphAddMemsetNode(..) | hipDrvGraphExecMemsetNodeSetParams(..) => {
                Work { kind: Kind::FILL, ..Work::default() }
            }
            hipGraphAddNode(.., node)
            | hipGraphNodeSetParams(_, node)
            | hipGraphExecNodeSetParams(.., node) => {
                let node = node.as_ref()?;
                #[allow(non_upper_case_globals)]
                match node.type_ {
                    hipGraphNodeTypeMemcpy => copy_3d(&node.__bindgen_anon_1.memcpy.copyParams),
                    hipGraphNodeTypeMemset => fill_node(&node.__bindgen_anon_1.memset),
                    _ => return None,
                }
            }
            _ => return None,
        }
    })
}
