//! What a call of HIP means for a replay.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Replay {
    /// It is made again.
    Made,
    /// It is only named in the archive, since it changes nothing on the GPU.
    Listed,
    /// It cannot be replayed, for this reason.
    Refused(&'static str),
}
