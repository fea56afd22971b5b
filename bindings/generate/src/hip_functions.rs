//! Turns HIP's function declarations into one table, from which the hooks are made.

use crate::signatures::{argument_list, arguments, enumerators, split_off_functions, text};
use anyhow::Result;
use std::fmt::Write;
use syn::{ReturnType, Signature};

/// Exported by libamdhip64, but declared only in C++ headers or in ones that are not packaged.
pub const UNDECLARED: &str = "
#include <hip/hip_runtime_api.h>
#define LAUNCH hipFunction_t f, uint32_t globalX, uint32_t globalY, uint32_t globalZ, \\
    uint32_t localX, uint32_t localY, uint32_t localZ, size_t sharedMemBytes, hipStream_t stream, \\
    void** kernelParams, void** extra, hipEvent_t startEvent, hipEvent_t stopEvent
hipError_t hipExtModuleLaunchKernel(LAUNCH, uint32_t flags);
hipError_t hipHccModuleLaunchKernel(LAUNCH);
";

/// Programs built with older headers call these two by their C++ names.
const MANGLED: [(&str, &str); 2] = [
    (
        "hipExtModuleLaunchKernel",
        "_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j",
    ),
    (
        "hipHccModuleLaunchKernel",
        "_Z24hipHccModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_",
    ),
];

/// Splits bindgen's output into the types, the table, and what each function means for a replay.
pub fn split(generated: &str) -> Result<[String; 3]> {
    let (types, mut functions) = split_off_functions(generated)?;
    functions.sort_by_key(|function| function.ident.to_string());

    let mut table = String::from(
        "/// Calls the macro given with every HIP function, as `name(arguments) -> result, stream;`.\n\
         /// The stream is the argument that holds one, or `()`.\n\
         #[macro_export]\nmacro_rules! hip_functions {\n    ($each:ident) => { $each! {\n",
    );
    for function in &functions {
        let name = function.ident.to_string();
        let mangled = MANGLED.iter().filter(|(plain, _)| *plain == name).map(|pair| pair.1);
        for symbol in [name.as_str()].into_iter().chain(mangled) {
            writeln!(table, "        {symbol}{};", row(function))?;
        }
    }
    table.push_str("    } };\n}\n");
    let passed = functions.iter().flat_map(arguments).map(|(_, kind)| kind);
    let replay = crate::hip_replay::table(&functions, &types)?;
    Ok([types + &enumerators(generated, passed)?, table, replay])
}

fn row(function: &Signature) -> String {
    let stream = arguments(function).filter(|(_, kind)| kind == "hipStream_t").last();
    let result = match &function.output {
        ReturnType::Default => "()".into(),
        ReturnType::Type(_, result) => text(result),
    };
    format!(
        "({}) -> {result}, {}",
        argument_list(function),
        stream.map_or("()".into(), |(name, _)| name)
    )
}
