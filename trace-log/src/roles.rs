//! What a function is for. HIP's and CUDA's names follow the same scheme.

use crate::record::Role;

/// `None` for a function that neither hands work to the GPU nor waits for it.
pub fn role_of(function: &str) -> Option<Role> {
    let has = |parts: &[&str]| parts.iter().any(|part| function.contains(part));
    Some(match function {
        _ if has(&["GraphLaunch"]) => Role::SUBMIT,
        _ if has(&["GraphExecUpdate", "NodeSetEnabled"]) => Role::UPDATE,
        _ if has(&["GraphExec"]) && has(&["Set"]) => Role::UPDATE,
        _ if has(&["Graph", "Get", "Address"]) => return None,
        _ if has(&["Synchronize"]) => Role::WAIT,
        _ if has(&["Memcpy"]) && !has(&["Async"]) => Role::BLOCKING_COPY,
        _ if has(&["Memcpy", "Memset", "Launch"]) => Role::SUBMIT,
        _ if has(&["Async", "Handle"]) => return None,
        _ if has(&["Malloc", "Alloc", "Free"]) => Role::ALLOCATE,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_runtimes_names_give_the_role() {
        for (functions, role) in [
            ("hipGraphLaunch_spt cuLaunchKernelEx hipMemcpy2DAsync hipMemset", Some(Role::SUBMIT)),
            ("hipStreamSynchronize cuCtxSynchronize_v2", Some(Role::WAIT)),
            ("hipMemcpyWithStream cuMemcpyDtoH_v2", Some(Role::BLOCKING_COPY)),
            ("hipHostMalloc cuMemFree_v2", Some(Role::ALLOCATE)),
            ("hipGraphExecMemcpyNodeSetParams cuGraphExecUpdate_v2", Some(Role::UPDATE)),
            ("hipGraphAddMemcpyNode hipGraphExecDestroy hipMallocAsync hipGetDevice", None),
        ] {
            functions.split(' ').for_each(|name| assert_eq!(role_of(name), role, "{name}"));
        }
    }
}
