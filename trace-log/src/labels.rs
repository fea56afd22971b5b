//! The keys of a node's labels, and the names that Python's side shares with readers.

/// The path of PyTorch's innermost module.
pub const MODULE: &str = "module";
pub const OPERATOR: &str = "op";
/// Those of its tensors, as in `[[1, 64], [64, 8]]`.
pub const SHAPES: &str = "shapes";
/// As in `bfloat16, int64`.
pub const TYPES: &str = "types";
/// The line of `torch.compile`'s own code that launched it.
pub const GENERATED_AT: &str = "generated at";
/// The operations of the user's code that such a line stands for.
pub const SOURCE_NODES: &str = "source nodes";
pub const KEYS: [&str; 6] = [MODULE, OPERATOR, SHAPES, TYPES, GENERATED_AT, SOURCE_NODES];
/// The attribute that holds a record's `operator_call`.
pub const OPERATOR_CALL: &str = "op call";

/// The mark that `dagprof.step()` leaves.
pub const STEP_MARK: &str = "dagprof.step";

/// Whether `torch.compile` wrote the file. It names them `XY/cXY….py`, after a digest.
pub fn is_generated(file: &str) -> bool {
    matches!(
        file.as_bytes().last_chunk::<59>(),
        Some([b'/', x, y, b'/', b'c', again_x, again_y, rest @ .., b'.', b'p', b'y'])
            if (x, y) == (again_x, again_y) && !rest.contains(&b'/')
    )
}
