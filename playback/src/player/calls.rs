//! Makes one recorded call.

use super::Player;
use crate::arguments::Blocks;
use crate::functions::{Function, THREAD_STREAM, roctx_address};
use crate::watch::Timer;
use crate::{host_functions, lock, log};
use anyhow::{Context, Result, ensure};
use archive::{Call, Role, Target};
use rustc_hash::FxHashMap;
use std::sync::Mutex;
use symbols::names::demangled;

const WRONG_THREAD: u64 = bindings::hip::hipErrorStreamCaptureWrongThread as u64;

#[derive(Default)]
pub struct State {
    /// By recorded name. A ROCTx function has no address unless a profiler gives it one.
    functions: FxHashMap<String, (&'static Function, Option<usize>)>,
    /// The handles of ROCTx ranges, by the recorded ones.
    ranges: FxHashMap<u64, u64>,
    pub open_captures: u32,
    owes_a_wait: bool,
}

extern "C" fn do_nothing() {}

pub const CAPTURE_BEGINNINGS: [&str; 3] =
    ["hipStreamBeginCapture", "hipStreamBeginCapture_spt", "hipStreamBeginCaptureToGraph"];
pub const CAPTURE_ENDS: [&str; 2] = ["hipStreamEndCapture", "hipStreamEndCapture_spt"];
const DEVICE_CHOICES: [&str; 5] =
    ["hipSetDevice", "hipCtxCreate", "hipCtxSetCurrent", "hipCtxPushCurrent", "hipCtxPopCurrent"];
const BLOCKING_WAITS: [&str; 5] = [
    "hipDeviceSynchronize",
    "hipCtxSynchronize",
    "hipEventSynchronize",
    "hipStreamSynchronize",
    "hipStreamSynchronize_spt",
];

/// Most calls that failed have changed nothing. A wait that failed may have met a kernel's fault.
fn matters_after_failing(call: &Call) -> bool {
    let name = call.function.as_str();
    CAPTURE_ENDS.contains(&name) || name == "hipGraphExecUpdate" || BLOCKING_WAITS.contains(&name)
}

/// A call that is ready to be made, or has been.
pub struct Prepared {
    pub function: &'static Function,
    address: usize,
    pub blocks: Blocks,
    pub stream: u64,
    /// The timer's mark before it.
    start: Option<u64>,
}

/// `None` if HIP did not get it. Other threads have the player meanwhile.
pub fn make(player: &Mutex<Player>, number: u64, call: &Call) -> Result<Option<Prepared>> {
    let (prepared, watchdog) = {
        let mut player = lock(player);
        (player.prepare(number, call)?, player.watchdog.clone())
    };
    let Some(mut prepared) = prepared else { return Ok(None) };
    let Prepared { function, address, ref blocks, .. } = prepared;
    let result = watchdog.guard(number, function.name, || {
        // SAFETY: the arguments are those of a call that HIP took, with each handle and address
        // replaced by this run's. The user vouches for the archive by replaying it.
        unsafe { (function.invoke)(address, &blocks.first(function.parameters.len())) }
    });
    let result = result.with_context(|| format!("its arguments do not fit {}", function.name))?;
    lock(player).finish(number, call, &mut prepared, result).map(|()| Some(prepared))
}

fn is_launch(call: &Call) -> bool {
    matches!(call.role, Role::KernelLaunch | Role::GraphLaunch)
}

impl Player {
    pub fn kernel_of(&self, call: &Call) -> Option<&str> {
        call.links.iter().find_map(|link| match link.target {
            Target::Known { id, .. } => self.kernel_names.get(&id).map(String::as_str),
            _ => None,
        })
    }

    fn is_left_out(&mut self, number: u64, call: &Call) -> bool {
        match call.role {
            Role::Listed => true,
            _ if call.has_failed() => !matters_after_failing(call),
            Role::Wait if self.options.skip_device_sync && self.calls.open_captures == 0 => {
                self.calls.owes_a_wait = true;
                true
            }
            _ if self.survey.failed_launches.contains(&number) => true,
            Role::KernelLaunch => self.options.kernel_filter.as_ref().is_some_and(|text| {
                let holds_it = |name: &str| name.contains(text) || demangled(name).contains(text);
                !self.kernel_of(call).is_some_and(holds_it)
            }),
            _ => false,
        }
    }

    fn find(&mut self, name: &str) -> Result<(&'static Function, Option<usize>)> {
        if let Some(&found) = self.calls.functions.get(name) {
            return Ok(found);
        }
        let function =
            Function::standing_for(name).with_context(|| format!("{name} cannot be replayed"))?;
        let address = match name.starts_with("roctx") {
            true => roctx_address(name),
            // SAFETY: only its address is taken.
            false => Some(unsafe { self.hip.function::<usize>(function.name) }?),
        };
        Ok(*self.calls.functions.entry(name.into()).or_insert((function, address)))
    }

    fn is_traced_wait(&self, call: &Call) -> bool {
        call.role == Role::Wait && self.options.watch.trace_sync
    }

    fn mark(&self, call: &Call, stream: u64) -> Result<Option<u64>> {
        // SAFETY: the stream is the call's own.
        (is_launch(call) && self.options.timing)
            .then(|| unsafe { Timer::mark(self.hip, stream) })
            .transpose()
    }

    fn prepare(&mut self, number: u64, call: &Call) -> Result<Option<Prepared>> {
        if self.is_left_out(number, call) {
            return Ok(None);
        }
        let (function, Some(address)) = self.find(&call.function)? else { return Ok(None) };
        let mut blocks = self.translated(call)?;
        self.before(number, function, &mut blocks)?;
        if self.is_traced_wait(call) || (is_launch(call) && self.options.watch.trace_kernels) {
            let kernel = self.kernel_of(call).map(demangled).unwrap_or_default();
            log(format!("event {number}: {} {kernel}", function.name).trim_end());
        }
        let stream = match function.stream_index().map_or(Ok(0), |index| blocks.argument(index))? {
            0 if function.name.ends_with("_spt") => THREAD_STREAM,
            stream => stream,
        };
        if self.place(number, call, &mut blocks, stream)? {
            return Ok(None);
        }
        Ok(Some(Prepared { function, address, blocks, stream, start: self.mark(call, stream)? }))
    }

    fn finish(
        &mut self,
        number: u64,
        call: &Call,
        prepared: &mut Prepared,
        result: u64,
    ) -> Result<()> {
        let (hip, &mut Prepared { function, ref mut blocks, stream, start, .. }) =
            (self.hip, prepared);
        if self.is_traced_wait(call) {
            log(format_args!("event {number}: done"));
        }
        if function.name == "roctxRangeStartA" {
            self.calls.ranges.insert(call.result, result);
        } else if !call.has_failed() {
            hip.check(result as u32, function.name)?;
            self.take_outputs(call, function, blocks, stream)?;
            self.follow_memory(call, blocks, stream)?;
        } else if result != 0 && call.role == Role::Wait {
            let [now, then] = [result, call.result].map(|status| hip.error_name(status as u32));
            log(format_args!(
                "event {number}: {} fails with {now}; recorded was {then}",
                function.name
            ));
        }
        if let Some((start, end)) = start.zip(self.mark(call, stream)?) {
            self.timer.add(hip, [start, end], call.role == Role::GraphLaunch)?;
        }
        self.after(number, function.name, result, is_launch(call))
    }

    fn translated(&mut self, call: &Call) -> Result<Blocks> {
        let mut blocks = Blocks::new(&call.blocks);
        for link in &call.links {
            let value = match link.target {
                Target::Known { id, .. }
                    if !self.values.contains_key(&id) && call.overwrites(link) =>
                {
                    0
                }
                Target::Known { id, offset } => self.value(id)?.wrapping_add_signed(offset),
                Target::Block(block) => blocks.address(block)?,
                Target::Image(blob) => self.image(blob)?.as_ptr() as u64,
                Target::Callback => do_nothing as *const () as u64,
                Target::HostFunction { is_stream_callback: true, .. } => {
                    host_functions::stream_callback as *const () as u64
                }
                Target::HostFunction { .. } => host_functions::host_function as *const () as u64,
                Target::HostData(function) => host_functions::host_data(self.host, function),
                _ => continue,
            };
            blocks.set_at(link, value)?;
        }
        Ok(blocks)
    }

    fn before(&mut self, number: u64, function: &Function, blocks: &mut Blocks) -> Result<()> {
        match function.name {
            "hipMalloc" => {
                let (size, rule) = (blocks.argument(1)?, self.options.memory);
                let padded = size.saturating_mul(rule.alloc_pad_factor).min(rule.alloc_pad_max);
                blocks.set_argument(1, padded.max(size))?;
            }
            "roctxRangeStop" => {
                let own = self.calls.ranges.remove(&blocks.argument(0)?);
                blocks.set_argument(0, own.unwrap_or(0))?;
            }
            "hipDeviceReset" => {
                self.timer.settle(self.hip, 0)?;
                let device = self.hip.device()?;
                self.watchdog.guard(number, function.name, || self.hip.wait_for([device]))?;
                self.forget(|part| part.device == device)?;
                self.memory.forget_streams_of(device);
            }
            // No device can be waited for during a capture.
            name if CAPTURE_BEGINNINGS.contains(&name) => self.make_up_waits(number)?,
            _ => {}
        }
        Ok(())
    }

    fn after(&mut self, number: u64, name: &str, result: u64, is_launch: bool) -> Result<()> {
        let captures = &mut self.calls.open_captures;
        if CAPTURE_BEGINNINGS.contains(&name) {
            *captures += 1;
        } else if CAPTURE_ENDS.contains(&name) && result != WRONG_THREAD {
            *captures = captures.saturating_sub(1);
        } else if DEVICE_CHOICES.contains(&name) {
            self.devices.extend(self.hip.device());
        }
        self.progress.after_call(&self.options.watch, number, is_launch);
        let watch = &self.options.watch;
        if watch.sync_after_event || (is_launch && watch.sync_after_launch) {
            self.wait_for_devices(number)?;
        }
        Ok(())
    }

    fn take_outputs(
        &mut self,
        call: &Call,
        function: &Function,
        blocks: &mut Blocks,
        stream: u64,
    ) -> Result<()> {
        for link in &call.links {
            let value = blocks.at(link)?;
            match link.target {
                Target::NewHandle(id) => drop(self.values.insert(id, value)),
                Target::NewHandles { first, count } => {
                    ensure!(value != 0, "{} gave no list of nodes", function.name);
                    // SAFETY: the same calls have given HIP's list as many nodes as it had.
                    let handles =
                        unsafe { std::slice::from_raw_parts(value as *const u64, count as usize) };
                    self.values.extend((first..).zip(handles.iter().copied()));
                }
                Target::Pitch(recorded) => {
                    ensure!(
                        value == recorded,
                        "this GPU gives a pitch of {value}, and the recorded one gave {recorded}"
                    );
                }
                Target::NewMemory { id, size, offset, kind } => {
                    let start = value.wrapping_sub(offset);
                    let size =
                        if function.name == "hipMalloc" { blocks.argument(1)? } else { size };
                    let range = start..start.checked_add(size).context("its size is absurd")?;
                    self.allocated(call, id, range, kind, stream)?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub(super) fn make_up_waits(&mut self, number: u64) -> Result<()> {
        if std::mem::take(&mut self.calls.owes_a_wait) {
            self.wait_for_devices(number)
        } else {
            Ok(())
        }
    }

    /// Does nothing during a capture, which waiting would break.
    pub fn wait_for_devices(&self, number: u64) -> Result<()> {
        if self.calls.open_captures > 0 {
            return Ok(());
        }
        let trace = |what| {
            self.options.watch.trace_sync.then(|| log(format_args!("event {number}: {what}")))
        };
        trace("waiting for the device");
        let wait = || self.hip.wait_for(self.devices.iter().copied());
        self.watchdog.guard(number, "hipDeviceSynchronize", wait)?;
        trace("done");
        Ok(())
    }
}
