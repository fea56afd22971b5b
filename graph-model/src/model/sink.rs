//! Where launches and other work go while a process is read.

use super::arguments::Arguments;
use super::process::Process;
use super::work::{Allocation, Call, Dispatch, EventBarrier, Launch, Marker, Scratch};
use std::io;

/// Receives a process's events, each when it is whole: not in the order in which they began.
/// The [`Process`] holds everything that the event refers to.
#[allow(unused_variables)]
pub trait Sink {
    fn launch(&mut self, process: &Process, launch: &Launch) -> io::Result<()> {
        Ok(())
    }

    /// A dispatch that no launch is known to have caused.
    fn dispatch(&mut self, process: &Process, dispatch: &Dispatch) -> io::Result<()> {
        Ok(())
    }

    fn call(&mut self, process: &Process, call: &Call) -> io::Result<()> {
        Ok(())
    }

    /// A call whose arguments were recorded.
    fn call_with(
        &mut self,
        process: &Process,
        call: &Call,
        arguments: &Arguments,
    ) -> io::Result<()> {
        self.call(process, call)
    }

    fn scratch(&mut self, process: &Process, scratch: &Scratch) -> io::Result<()> {
        Ok(())
    }

    fn event_barrier(&mut self, process: &Process, barrier: &EventBarrier) -> io::Result<()> {
        Ok(())
    }

    fn marker(&mut self, process: &Process, marker: &Marker) -> io::Result<()> {
        Ok(())
    }

    fn allocation(&mut self, process: &Process, allocation: &Allocation) -> io::Result<()> {
        Ok(())
    }
}

impl Sink for () {}
