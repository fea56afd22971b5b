//! Every way to launch a kernel, and the pointers among its arguments.

use super::draft::{Configured, Place, Touch, stream_of};
use super::encoder::Encoder;
use super::order::Stream;
use super::registry::{self, Kernel};
use crate::base::Arguments::{self, *};
use archive::{Id, Role, Target};
use bindings::hip::*;
use std::mem::offset_of;
use std::sync::Arc;

const BUFFER_POINTER: u64 = 1;
const BUFFER_SIZE: u64 = 2;
/// No process has memory below this. A null pointer plus an offset means the same in every run.
const LOWEST_ADDRESS: u64 = 1 << 20;

/// Where a launch has its kernel, its list of arguments, and the buffer that may stand for that.
#[derive(Clone, Copy)]
struct Parts {
    kernel: Place,
    list: Place,
    extra: Option<Place>,
}

fn parts(kernel: usize, list: usize, extra: Option<usize>) -> Parts {
    let argument = Place::argument;
    Parts { kernel: argument(kernel), list: argument(list), extra: extra.map(argument) }
}

impl Encoder<'_> {
    /// # Safety
    /// `arguments` are those of a call that the program is making.
    pub(super) unsafe fn launch(&mut self, arguments: &Arguments) {
        let (stream, thread) = (self.draft.stream, self.draft.call.thread);
        // SAFETY: the caller's promise. Each place and length is as in HIP's interface.
        unsafe {
            match *arguments {
                hipLaunchKernel(..)
                | hipLaunchKernel_spt(..)
                | hipLaunchCooperativeKernel(..)
                | hipLaunchCooperativeKernel_spt(..) => self.kernel(stream, parts(0, 3, None)),
                hipExtLaunchKernel(.., stop, _) => {
                    self.draft.stop_event = Some(stop as u64);
                    self.kernel(stream, parts(0, 3, None));
                }
                hipModuleLaunchCooperativeKernel(..) => self.kernel(stream, parts(0, 9, None)),
                hipModuleLaunchKernel(..) => self.kernel(stream, parts(0, 9, Some(10))),
                hipExtModuleLaunchKernel(.., stop, _)
                | _Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j(.., stop, _)
                | hipHccModuleLaunchKernel(.., stop)
                | _Z24hipHccModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_(.., stop) => {
                    self.draft.stop_event = Some(stop as u64);
                    self.kernel(stream, parts(0, 9, Some(10)));
                }
                hipLaunchKernelExC(..) => {
                    use hipLaunchConfig_st as Fields;
                    self.configuration(size_of::<Fields>(), offset_of!(Fields, stream));
                    self.kernel(stream, parts(1, 2, None));
                }
                hipDrvLaunchKernelEx(..) => {
                    use HIP_LAUNCH_CONFIG_st as Fields;
                    self.configuration(size_of::<Fields>(), offset_of!(Fields, hStream));
                    self.kernel(stream, parts(1, 2, Some(3)));
                }
                hipLaunchCooperativeKernelMultiDevice(_, count, _)
                | hipExtLaunchMultiKernelMultiDevice(_, count, _) => {
                    use hipLaunchParams_t as Fields;
                    let fields = [offset_of!(Fields, args), offset_of!(Fields, stream)];
                    self.several(count.max(0) as usize, size_of::<Fields>(), fields);
                }
                hipModuleLaunchCooperativeKernelMultiDevice(_, count, _) => {
                    use hipFunctionLaunchParams_t as Fields;
                    let fields = [offset_of!(Fields, kernelParams), offset_of!(Fields, hStream)];
                    self.several(count as usize, size_of::<Fields>(), fields);
                }
                hipConfigureCall(..) => {
                    self.recorder.configured.insert(thread, Configured { stream, given: Vec::new() });
                    return;
                }
                hipSetupArgument(_, size, _) => {
                    let value = self.follow(Place::argument(0), size);
                    let given = value.map(|value| self.scan(value, size)).unwrap_or_default();
                    self.recorder.configured.entry(thread).and_modify(|launch| launch.given.extend(given));
                    return;
                }
                hipLaunchByPtr(_) => self.configured_kernel(),
                _ => return,
            }
        }
        if !self.draft.is_for_later {
            self.draft.call.role = Role::KernelLaunch;
        }
    }

    /// # Safety
    /// `node` holds a kernel node's parameters.
    pub(super) unsafe fn kernel_node(&mut self, node: Place) {
        use hipKernelNodeParams as Fields;
        let [kernel, list, extra] =
            [offset_of!(Fields, func), offset_of!(Fields, kernelParams), offset_of!(Fields, extra)]
                .map(|field| node.at(field));
        // SAFETY: the caller's promise.
        unsafe { self.kernel(self.draft.stream, Parts { kernel, list, extra: Some(extra) }) };
    }

    /// # Safety
    /// The first argument leads to a configuration, whose stream is followed by its attributes.
    unsafe fn configuration(&mut self, size: usize, stream: usize) -> Option<Place> {
        // SAFETY: the caller's promise.
        unsafe {
            let stream = self.follow(Place::argument(0), size)?.at(stream);
            self.required_handle(stream);
            let attributes = self.word(stream.at(16)) as u32 as usize;
            self.follow(stream.at(8), attributes * size_of::<hipLaunchAttribute>())
        }
    }

    /// # Safety
    /// The first argument leads to `count` launches, each of which starts with its kernel.
    unsafe fn several(&mut self, count: usize, size: usize, [list, stream]: [usize; 2]) {
        // SAFETY: the caller's promise.
        unsafe {
            let Some(all) = self.follow(Place::argument(0), count * size) else { return };
            for one in (0..count).map(|index| all.at(index * size)) {
                self.required_handle(one.at(stream));
                let parts = Parts { kernel: one, list: one.at(list), extra: None };
                self.kernel(stream_of(self.word(one.at(stream))), parts);
            }
        }
    }

    fn configured_kernel(&mut self) {
        let configured = self.recorder.configured.remove(&self.draft.call.thread);
        if let (Some(kernel), Some(launch)) = (self.find_kernel(Place::argument(0)), configured) {
            self.give(launch.stream, &kernel, launch.given);
        }
    }

    /// Like HIP, this takes a function that is not registered for a module's.
    fn find_kernel(&mut self, place: Place) -> Option<Arc<Kernel>> {
        let address = self.word(place);
        let kernel = match registry::symbol_at(address) {
            Some(symbol) => {
                let kernel = symbol.record(&mut self.recorder.out, &mut self.recorder.memory);
                self.draft.unloaded_kernel = kernel.is_none().then_some(address as *const _);
                kernel
            }
            None => self.recorder.modules.functions.get(&address).cloned(),
        };
        match &kernel {
            Some(kernel) => self.link(place, Target::Known { id: kernel.id, offset: 0 }),
            None => self.draft.obstacle = Some("the kernel's code or its arguments are unknown"),
        }
        kernel
    }

    /// # Safety
    /// `parts` are those of a launch.
    unsafe fn kernel(&mut self, stream: Stream, parts: Parts) {
        let Some(kernel) = self.find_kernel(parts.kernel) else { return };
        let mut given = Vec::new();
        // SAFETY: a launch has a pointer to each argument of its kernel, or else a buffer.
        unsafe {
            if let Some(list) = self.follow(parts.list, kernel.arguments.len() * 8) {
                for (index, argument) in kernel.arguments.iter().enumerate() {
                    let value = self.follow(list.at(index * 8), argument.size as usize);
                    given
                        .extend(value.into_iter().flat_map(|value| self.argument(value, argument)));
                }
            } else if let Some(buffer) = parts.extra.and_then(|extra| self.buffer(extra)) {
                for argument in &kernel.arguments {
                    given.extend(self.argument(buffer.at(argument.offset as usize), argument));
                }
            }
        }
        self.give(stream, &kernel, given);
    }

    fn give(&mut self, stream: Stream, kernel: &Kernel, mut given: Vec<Id>) {
        given.sort_unstable();
        given.dedup();
        let touch = |memory| Touch::Given { memory, kernel: Some(kernel.name.clone()) };
        self.submit(stream, given.into_iter().map(touch).collect());
    }

    /// # Safety
    /// `extra` holds null, or a list of tags and values.
    unsafe fn buffer(&mut self, extra: Place) -> Option<Place> {
        // SAFETY: the caller's promise. HIP too requires these two pairs, and then the end.
        unsafe {
            let first = *(self.word(extra) as *const u64).as_ref()?;
            let list = self.follow(extra, if first == BUFFER_POINTER { 40 } else { 8 })?;
            (self.word(list.at(16)) == BUFFER_SIZE).then_some(())?;
            let size = self.follow(list.at(24), 8)?;
            self.follow(list.at(8), self.word(size) as usize)
        }
    }

    fn argument(&mut self, value: Place, argument: &code_object::Argument) -> Vec<Id> {
        let given = self.scan(value, argument.size as usize);
        if argument.is_pointer && given.is_empty() && self.word(value) >= LOWEST_ADDRESS {
            self.draft.caveat = Some("a kernel is given a pointer into no known allocation");
        }
        // Such a word may be a number after all. At its recorded address, that makes no difference.
        for &id in given.iter().filter(|_| !argument.is_pointer) {
            self.recorder.memory.note_pointer(&mut self.recorder.out, id, None);
        }
        given
    }

    /// The metadata does not look inside structures, so any word that points into an allocation
    /// counts as a pointer. Aligned words go first; a packed structure has others.
    fn scan(&mut self, value: Place, size: usize) -> Vec<Id> {
        let (offsets, mut taken, mut given) =
            (0..size.saturating_sub(7), vec![false; size], Vec::new());
        for offset in offsets.clone().step_by(8).chain(offsets.filter(|offset| offset % 8 != 0)) {
            let address = self.word(value.at(offset));
            if address >= LOWEST_ADDRESS
                && !taken[offset]
                && !taken[offset + 7]
                && let Some((id, start)) = self.recorder.memory.around_or_before(address)
            {
                self.link(value.at(offset), Target::Known { id, offset: (address - start) as i64 });
                taken[offset..][..8].fill(true);
                given.push(id);
            }
        }
        given
    }
}
