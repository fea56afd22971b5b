//! Arrays, whose layout is HIP's own, and the textures and surfaces that read them.

use super::draft::Place;
use super::encoder::Encoder;
use super::memory::Kind;
use crate::base::Arguments::{self, *};
use crate::base::transfer::{Side, Transfer, copy, linear, rows};
use bindings::hip::*;
use std::any::Any;

fn of_channels(format: &hipChannelFormatDesc) -> u64 {
    [format.x, format.y, format.z, format.w].map(|bits| bits as u64).iter().sum::<u64>() / 8
}

#[allow(non_upper_case_globals)]
fn of_format(format: hipArray_Format, channels: u32) -> u64 {
    u64::from(channels)
        * match format {
            HIP_AD_FORMAT_UNSIGNED_INT8 | HIP_AD_FORMAT_SIGNED_INT8 => 1,
            HIP_AD_FORMAT_UNSIGNED_INT16 | HIP_AD_FORMAT_SIGNED_INT16 | HIP_AD_FORMAT_HALF => 2,
            _ => 4,
        }
}

/// The copies between an array and what may be the host's memory.
pub fn transfer_of(arguments: &Arguments) -> Option<Transfer> {
    let array = Side::NoAddress;
    let (to, from, [width, height]) = match *arguments {
        hipMemcpy2DToArray(.., from, pitch, width, height, _)
        | hipMemcpy2DToArray_spt(.., from, pitch, width, height, _)
        | hipMemcpy2DToArrayAsync(.., from, pitch, width, height, _, _)
        | hipMemcpy2DToArrayAsync_spt(.., from, pitch, width, height, _, _) => {
            (array, rows(from, pitch), [width, height])
        }
        hipMemcpy2DFromArray(to, pitch, .., width, height, _)
        | hipMemcpy2DFromArray_spt(to, pitch, .., width, height, _)
        | hipMemcpy2DFromArrayAsync(to, pitch, .., width, height, _, _)
        | hipMemcpy2DFromArrayAsync_spt(to, pitch, .., width, height, _, _) => {
            (rows(to, pitch), array, [width, height])
        }
        hipMemcpyToArray(.., from, bytes, _)
        | hipMemcpyHtoA(.., from, bytes)
        | hipMemcpyHtoAAsync(.., from, bytes, _) => (array, linear(from), [bytes, 1]),
        hipMemcpyFromArray(to, .., bytes, _)
        | hipMemcpyFromArray_spt(to, .., bytes, _)
        | hipMemcpyAtoH(to, .., bytes)
        | hipMemcpyAtoHAsync(to, .., bytes, _) => (linear(to), array, [bytes, 1]),
        _ => return None,
    };
    Some(copy(to, from, [width, height, 1], hipMemcpyDefault))
}

impl Encoder<'_> {
    /// The bytes in a unit of a copy's width. One in three dimensions counts an array's elements.
    ///
    /// # Safety
    /// `values` are the arguments of a copy or a fill.
    pub unsafe fn unit_of_width(&self, values: &[&dyn Any]) -> u64 {
        // SAFETY: the caller's promise.
        let parameters = values.iter().find_map(|value| unsafe {
            let node =
                value.downcast_ref::<*mut hipGraphNodeParams>().and_then(|node| node.as_ref());
            let node = node.filter(|node| node.type_ == hipGraphNodeTypeMemcpy);
            (node.map(|node| &node.__bindgen_anon_1.memcpy.copyParams))
                .or_else(|| value.downcast_ref::<*const hipMemcpy3DParms>()?.as_ref())
                .or_else(|| value.downcast_ref::<*mut hipMemcpy3DParms>()?.as_ref())
        });
        let mut arrays = parameters.into_iter().flat_map(|own| [own.srcArray, own.dstArray]);
        arrays
            .find_map(|array| self.recorder.element_bytes.get(&(array as u64)).copied())
            .unwrap_or(1)
    }

    /// Its kind is followed by an array or an address, in both forms of the description.
    #[allow(non_upper_case_globals)]
    pub fn resource(&mut self, description: Place) {
        match self.word(description) as u32 {
            hipResourceTypeArray | hipResourceTypeMipmappedArray => {
                self.required_handle(description.at(8))
            }
            _ => self.required_address(description.at(8)),
        }
    }

    /// # Safety
    /// `arguments` are those of a call that has just succeeded, and whose handles have their ids.
    pub unsafe fn note_array(&mut self, arguments: &Arguments) -> Option<()> {
        let known = &self.recorder.element_bytes;
        // SAFETY: the caller's promise.
        let (array, bytes) = unsafe {
            match *arguments {
                hipMallocArray(array, format, ..) | hipMalloc3DArray(array, format, ..) => {
                    (*array as u64, of_channels(&*format))
                }
                hipMallocMipmappedArray(array, format, ..) => {
                    (*array as u64, of_channels(&*format))
                }
                hipArrayCreate(array, own) => {
                    (*array as u64, of_format((*own).Format, (*own).NumChannels))
                }
                hipArray3DCreate(array, own) => {
                    (*array as u64, of_format((*own).Format, (*own).NumChannels))
                }
                hipMipmappedArrayCreate(array, own, _) => {
                    (*array as u64, of_format((*own).Format, (*own).NumChannels))
                }
                hipGetMipmappedArrayLevel(level, all, _) => {
                    (*level as u64, *known.get(&(all as u64))?)
                }
                hipMipmappedArrayGetLevel(level, all, _) => {
                    (*level as u64, *known.get(&(all as u64))?)
                }
                hipCreateTextureObject(object, ..) | hipTexObjectCreate(object, ..) => {
                    return self.note_object(*object as u64);
                }
                hipCreateSurfaceObject(object, _) => return self.note_object(*object as u64),
                _ => return None,
            }
        };
        self.recorder.element_bytes.insert(array, bytes);
        Some(())
    }

    /// Kernels are given a texture or a surface as an address, so it is found as memory is.
    fn note_object(&mut self, address: u64) -> Option<()> {
        let id = *self.recorder.handles.get(&address)?;
        self.recorder.memory.add(id, address..address + 1, Kind::Device);
        Some(())
    }
}
