//! What a call that succeeded has made: handles, memory and modules.

use super::draft::Place;
use super::encoder::Encoder;
use super::memory::Kind;
use super::registry::{self, Kernel, Layouts};
use crate::base::Arguments::{self, *};
use archive::{Event, Id, MemoryKind, Target};
use bindings::hip::*;
use collector::{c_bytes, c_slice};
use std::ffi::{OsStr, c_char, c_void};
use std::mem::offset_of;
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

impl Encoder<'_> {
    /// # Safety
    /// `arguments` are those of a call that has just succeeded, and so has filled its outputs.
    pub unsafe fn complete(&mut self, arguments: &Arguments) {
        // A launch has been written, and a question has no arguments.
        if self.draft.call.blocks.is_empty() || self.draft.obstacle.is_some() {
            return;
        }
        // SAFETY: the caller's promise.
        unsafe {
            self.allocation(arguments);
            self.lists(arguments);
            let outputs = std::mem::take(&mut self.draft.handle_outputs);
            for (place, address) in outputs {
                let id = self.new_handle(*(address as *const u64));
                self.link(place, Target::NewHandle(id));
            }
            self.module(arguments);
            self.note_array(arguments);
            match *arguments {
                hipStreamCreate(stream) | hipExtStreamCreateWithCUMask(stream, ..) => {
                    self.recorder.flow.add_stream(*stream as u64, 0);
                }
                hipStreamCreateWithFlags(stream, flags)
                | hipStreamCreateWithPriority(stream, flags, _) => {
                    self.recorder.flow.add_stream(*stream as u64, flags);
                }
                _ => {}
            }
        }
    }

    fn new_handle(&mut self, handle: u64) -> Id {
        let id = self.recorder.out.new_id();
        if handle != 0 {
            self.recorder.handles.insert(handle, id);
        }
        id
    }

    fn new_memory(&mut self, place: Place, start: *mut c_void, size: usize, kind: MemoryKind) {
        let (id, start, size) = (self.recorder.out.new_id(), start as u64, size as u64);
        if start != 0 && size != 0 {
            let own = if kind == MemoryKind::Shared { Kind::Shared } else { Kind::Device };
            self.recorder.memory.add(id, start..start + size, own);
            self.link(place, Target::NewMemory { id, size, offset: 0, kind });
        }
    }

    /// For a call that stores the address through its first argument.
    ///
    /// # Safety
    /// `output` is that argument.
    unsafe fn allocated(&mut self, output: *mut *mut c_void, size: usize, kind: MemoryKind) {
        // SAFETY: the caller's promise.
        let Some(&start) = (unsafe { output.as_ref() }) else { return };
        let place = self.point_to(Place::argument(0), vec![0; 8]);
        // A symbol keeps its id however often it is asked for.
        let is_known = self.recorder.memory.around(start as u64).is_some();
        if kind != MemoryKind::Given || !is_known || self.draft.is_for_later {
            self.new_memory(place, start, size, kind);
        }
    }

    /// # Safety
    /// As for `complete`.
    unsafe fn allocation(&mut self, arguments: &Arguments) {
        use MemoryKind::*;
        // SAFETY: the caller's promise.
        unsafe {
            match *arguments {
                hipMalloc(output, size) | hipExtMallocWithFlags(output, size, _) => {
                    self.allocated(output, size, Device);
                }
                // A program may rely on where it lies beside another.
                hipMemAddressReserve(output, size, ..) => {
                    self.allocated(output, size, Reserved);
                    self.draft.sequel =
                        self.recorder.memory.around(*output as u64).map(|(id, start)| {
                            Event::Pointed {
                                id,
                                addresses: start..start + size as u64,
                                is_from_memory: false,
                            }
                        });
                }
                hipHostMalloc(output, size, _)
                | hipHostAlloc(output, size, _)
                | hipMallocHost(output, size)
                | hipMemAllocHost(output, size)
                | hipMallocManaged(output, size, _) => self.allocated(output, size, Shared),
                hipMallocAsync(output, size, _) | hipMallocFromPoolAsync(output, size, ..) => {
                    self.allocated(
                        output,
                        size,
                        if self.draft.is_for_later { Given } else { StreamOrdered },
                    );
                }
                hipMallocPitch(output, pitch, _, height)
                | hipMemAllocPitch(output, pitch, _, height, _) => {
                    let Some(&pitch) = pitch.as_ref() else { return };
                    self.allocated(output, pitch * height, Device);
                    let place = self.point_to(Place::argument(1), vec![0; 8]);
                    self.link(place, Target::Pitch(pitch as u64));
                }
                hipMalloc3D(output, extent) => {
                    let hipPitchedPtr { ptr, pitch, .. } = *output;
                    let place =
                        self.point_to(Place::argument(0), vec![0; size_of::<hipPitchedPtr>()]);
                    self.new_memory(place, ptr, pitch * extent.height * extent.depth, Device);
                    self.link(
                        place.at(offset_of!(hipPitchedPtr, pitch)),
                        Target::Pitch(pitch as u64),
                    );
                }
                hipGetSymbolAddress(output, symbol) => {
                    let variable =
                        registry::symbol_at(symbol as u64).and_then(|symbol| symbol.variable);
                    variable.inspect(|&(size, _)| self.allocated(output, size as usize, Given));
                }
                // Without its size, only its start can be translated.
                hipModuleGetGlobal(output, size, ..) => {
                    self.allocated(output, size.as_ref().map_or(1, |size| *size), Given);
                }
                hipHostRegister(start, size, _) => {
                    let (range, recorder) =
                        (start as u64..start as u64 + size as u64, &mut *self.recorder);
                    if recorder.memory.around(range.start).is_none() {
                        let id =
                            recorder.memory.add_buffer(&mut recorder.out, range, Kind::Registered);
                        self.link(Place::argument(0), Target::Known { id, offset: 0 });
                    }
                }
                hipHostGetDevicePointer(output, host, _) => self.view(*output as u64, host as u64),
                _ => {
                    let Some((node, address)) = self.draft.allocating_node else { return };
                    let made = &*(address as *const hipMemAllocNodeParams);
                    let place = node.at(offset_of!(hipMemAllocNodeParams, dptr));
                    self.new_memory(place, made.dptr, made.bytesize, Given);
                }
            }
        }
    }

    fn view(&mut self, on_device: u64, on_host: u64) {
        let place = self.point_to(Place::argument(0), vec![0; 8]);
        let memory = &mut self.recorder.memory;
        let Some((host, start)) = memory.around(on_host) else { return };
        let (size, offset) = (memory.get(host).map_or(0, |memory| memory.size()), on_host - start);
        let is_current = |(id, _)| memory.on_host(id) == Some(host);
        if !memory.around(on_device).is_some_and(is_current) {
            let (id, start) = (self.recorder.out.new_id(), on_device.wrapping_sub(offset));
            memory.add(id, start..start.saturating_add(size), Kind::View(host));
            self.link(place, Target::NewMemory { id, size, offset, kind: MemoryKind::Given });
        }
    }

    /// # Safety
    /// As for `complete`.
    unsafe fn lists(&mut self, arguments: &Arguments) {
        // SAFETY: the caller's promise. HIP has set each count to the number of nodes in the list.
        unsafe {
            match *arguments {
                hipGraphGetNodes(_, list, count)
                | hipGraphGetRootNodes(_, list, count)
                | hipGraphNodeGetDependencies(_, list, count)
                | hipGraphNodeGetDependentNodes(_, list, count) => {
                    self.filled_list(1, list, 2, *count)
                }
                hipGraphGetEdges(_, from, to, count) => {
                    self.filled_list(1, from, 3, *count);
                    self.filled_list(2, to, 3, *count);
                }
                hipStreamGetCaptureInfo_v2(.., list, count)
                | hipStreamGetCaptureInfo_v2_spt(.., list, count)
                    if !list.is_null() =>
                {
                    let place = self.point_to(Place::argument(4), vec![0; 8]);
                    // Outside a capture, HIP leaves both as they were.
                    let count = count
                        .as_ref()
                        .filter(|_| self.draft.is_for_later)
                        .map_or(0, |count| *count);
                    let nodes = if count == 0 { &[] } else { c_slice(*list, count) };
                    let ids =
                        Vec::from_iter(nodes.iter().map(|&node| self.new_handle(node as u64)));
                    if let Some(&first) = ids.first() {
                        self.link(place, Target::NewHandles { first, count: ids.len() as u32 });
                    }
                }
                _ => {}
            }
        }
    }

    /// # Safety
    /// `list` is null, or holds `count` nodes.
    unsafe fn filled_list(
        &mut self,
        argument: usize,
        list: *mut hipGraphNode_t,
        count_argument: usize,
        count: usize,
    ) {
        if list.is_null() {
            return;
        }
        let place = self.point_to(Place::argument(argument), vec![0; count * 8]);
        self.point_to(Place::argument(count_argument), count.to_le_bytes().into());
        // SAFETY: the caller's promise.
        for (index, &node) in unsafe { c_slice(list, count) }.iter().enumerate() {
            let id = self.new_handle(node as u64);
            self.link(place.at(index * 8), Target::NewHandle(id));
        }
    }

    /// # Safety
    /// As for `complete`.
    unsafe fn module(&mut self, arguments: &Arguments) {
        // SAFETY: the caller's promise. HIP has just read the image or the name.
        unsafe {
            match *arguments {
                hipModuleLoadData(module, image)
                | hipModuleLoadDataEx(module, image, ..)
                | hipModuleLoadFatBinary(module, image) => {
                    self.loaded(*module as u64, registry::image_at(image as usize));
                }
                hipLibraryLoadData(library, image, ..) => {
                    self.loaded(*library as u64, registry::image_at(image as usize));
                }
                hipModuleLoad(module, path) => self.loaded(*module as u64, file(path).as_deref()),
                hipLibraryLoadFromFile(library, path, ..) => {
                    self.loaded(*library as u64, file(path).as_deref())
                }
                hipModuleUnload(module) => {
                    drop(self.recorder.modules.layouts.remove(&(module as u64)))
                }
                hipLibraryUnload(library) => {
                    drop(self.recorder.modules.layouts.remove(&(library as u64)))
                }
                hipModuleGetFunction(function, module, name) => {
                    self.function_of(module as u64, *function, text(name))
                }
                hipLibraryGetKernel(kernel, library, name) => {
                    self.function_of(library as u64, (*kernel).cast(), text(name))
                }
                hipGetFuncBySymbol(function, stub) => {
                    let kernel = registry::symbol_at(stub as u64).and_then(|symbol| {
                        symbol.record(&mut self.recorder.out, &mut self.recorder.memory)
                    });
                    if let Some(kernel) = &kernel {
                        self.link(Place::argument(1), Target::Known { id: kernel.id, offset: 0 });
                    }
                    self.new_function(
                        *function,
                        kernel.map(|kernel| (kernel.name.clone(), kernel.arguments.clone())),
                    );
                }
                _ => {}
            }
        }
    }

    fn function_of(&mut self, module: u64, function: hipFunction_t, name: String) {
        let arguments =
            self.recorder.modules.layouts.get(&module).and_then(|own| own.arguments(&name));
        self.new_function(function, arguments.map(|list| (name.into(), list)));
    }

    fn loaded(&mut self, module: u64, image: Option<&[u8]>) {
        let Some((image, blob)) =
            image.and_then(|image| Some((image, self.recorder.out.put_image(image)?)))
        else {
            self.draft.obstacle = Some("its image is of no known format");
            return;
        };
        self.link(Place::argument(1), Target::Image(blob));
        self.recorder.modules.layouts.insert(module, Layouts::of(image));
    }

    fn new_function(
        &mut self,
        function: hipFunction_t,
        known: Option<(Arc<str>, Vec<code_object::Argument>)>,
    ) {
        let (handle, functions) = (function as u64, &mut self.recorder.modules.functions);
        functions.remove(&handle);
        if let (Some((name, arguments)), Some(&id)) = (known, self.recorder.handles.get(&handle)) {
            let kernel = Kernel { id, name, arguments };
            self.draft.sequel = Some(kernel.event(None));
            functions.insert(handle, Arc::new(kernel));
        }
    }
}

/// # Safety
/// `name` is null or a C string.
unsafe fn text(name: *const c_char) -> String {
    // SAFETY: the caller's promise.
    String::from_utf8_lossy(unsafe { c_bytes(name) }).into()
}

/// # Safety
/// `path` is a C string.
unsafe fn file(path: *const c_char) -> Option<Vec<u8>> {
    // SAFETY: the caller's promise.
    std::fs::read(OsStr::from_bytes(unsafe { c_bytes(path) })).ok()
}
