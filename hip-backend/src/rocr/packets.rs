//! The kinds of packet that a compute queue carries.

use super::ring::Packet;
use bindings::hsa::*;
use bindings::hsa_later::*;

const BARRIER_BIT: u16 = 1 << 8;
/// A header's acquire and release scopes, both set to the whole system.
pub const SYSTEM_FENCES: u16 = 2 << 9 | 2 << 11;
/// Vendor formats that ROCr's public headers do not name.
const PM4_COMMANDS: u32 = 1;
const INTERCEPT_MARKER: u32 = 0xfe;

pub enum Class {
    Dispatch,
    /// With the plain packet that would do the same.
    ExtendedDispatch(Packet),
    /// Barriers, and commands to the packet processor.
    NoWork,
    Unknown {
        kind: u32,
        format: u32,
    },
}

#[inline]
pub fn classify(packet: &Packet) -> Class {
    match (u32::from(packet.header & 0xff), u32::from(packet.setup & 0xff)) {
        (HSA_PACKET_TYPE_KERNEL_DISPATCH, _) => Class::Dispatch,
        (HSA_PACKET_TYPE_VENDOR_SPECIFIC, HSA_AMD_PACKET_TYPE_EXT_KERNEL_DISPATCH) => {
            // SAFETY: both are 64 bytes of numbers, and the header says which this one is.
            let extended: hsa_amd_ext_kernel_dispatch_packet_t =
                unsafe { std::mem::transmute(*packet) };
            Class::ExtendedDispatch(extended.as_plain_dispatch())
        }
        (HSA_PACKET_TYPE_BARRIER_AND | HSA_PACKET_TYPE_BARRIER_OR, _)
        | (
            HSA_PACKET_TYPE_VENDOR_SPECIFIC,
            HSA_AMD_PACKET_TYPE_BARRIER_VALUE | PM4_COMMANDS | INTERCEPT_MARKER,
        ) => Class::NoWork,
        (kind @ HSA_PACKET_TYPE_VENDOR_SPECIFIC, format) => Class::Unknown { kind, format },
        (kind, _) => Class::Unknown { kind, format: 0 },
    }
}

/// The signals that a barrier waits for, padded with zeros. `None` for any other packet.
pub fn awaited_signals(packet: &Packet) -> Option<[u64; 5]> {
    // SAFETY: a packet is 64 bytes of numbers. Each kind of barrier has its signals after the first word.
    let [_, first, second, third, fourth, fifth, ..]: [u64; 8] =
        unsafe { std::mem::transmute(*packet) };
    match (u32::from(packet.header & 0xff), u32::from(packet.setup & 0xff)) {
        (HSA_PACKET_TYPE_BARRIER_AND, _) => Some([first, second, third, fourth, fifth]),
        (HSA_PACKET_TYPE_VENDOR_SPECIFIC, HSA_AMD_PACKET_TYPE_BARRIER_VALUE) => {
            Some([first, 0, 0, 0, 0])
        }
        _ => None,
    }
}

/// A packet that only waits for those before it, and then sets the signal.
pub fn barrier(fences: u16, completion_signal: hsa_signal_t) -> Packet {
    let header = HSA_PACKET_TYPE_BARRIER_AND as u16 | BARRIER_BIT | fences;
    // SAFETY: a packet is plain numbers.
    Packet { header, completion_signal, ..unsafe { std::mem::zeroed() } }
}
