//! What the tracing flags ask for. A wider flag counts where a narrower one is not given.

use crate::arguments::Domains;
use export::Domain;
use std::collections::BTreeSet;
use trace_log::Extra;
use trace_log::calls::Api;

/// Those that are on, or `None` if no flag says anything about any.
fn switched_on<T: Copy>(switches: &[(T, Option<bool>)]) -> Option<Vec<T>> {
    let on = switches.iter().filter(|(_, switch)| *switch == Some(true)).map(|&(own, _)| own);
    switches.iter().any(|(_, switch)| switch.is_some()).then(|| on.collect())
}

impl Domains {
    fn of_runtimes(&self) -> Option<bool> {
        self.sys_trace.max(self.runtime_trace)
    }

    fn of_hip_runtime(&self) -> Option<bool> {
        self.hip_runtime_trace.or(self.hip_trace).or(self.of_runtimes())
    }

    fn of_hip_compiler(&self) -> Option<bool> {
        self.hip_compiler_trace.or(self.hip_trace).or(self.sys_trace)
    }

    /// What collectors must be told to record. `None` if no flag says anything about that.
    pub fn extras(&self) -> Option<Vec<Extra>> {
        let (all, hsa) = (self.of_runtimes(), self.hsa_trace.or(self.sys_trace));
        switched_on(&[
            (Extra::Calls, self.of_hip_runtime()),
            (Extra::Events, self.hip_event_trace.or(self.of_hip_runtime())),
            (Extra::Allocations, self.memory_allocation_trace.or(all)),
            (Extra::Scratch, self.scratch_memory_trace.or(all)),
            (Extra::PyTorch, self.pytorch_trace),
            (Extra::CallsOf(Api::HipCompiler), self.of_hip_compiler()),
            (Extra::CallsOf(Api::HsaCore), self.hsa_core_trace.or(hsa)),
            (Extra::CallsOf(Api::HsaAmd), self.hsa_amd_trace.or(hsa)),
            (Extra::CallsOf(Api::HsaImage), self.hsa_image_trace.or(hsa)),
            (Extra::CallsOf(Api::HsaFinalizer), self.hsa_finalizer_trace.or(hsa)),
            (Extra::CallsOf(Api::Rccl), self.rccl_trace.or(all)),
        ])
    }

    /// What to export, besides the extras. `None` if there is no tracing flag.
    pub fn chosen(&self) -> Option<BTreeSet<Domain>> {
        let all = self.of_runtimes();
        let openmp = self.ompt_trace.as_ref().map(|words| words.iter().any(|own| !own.is_empty()));
        let as_ranges = self.kokkos_trace.max(self.pytorch_trace).filter(|&on| on);
        let chosen = switched_on(&[
            (Domain::Calls, self.of_hip_runtime().max(self.of_hip_compiler())),
            (Domain::Launches, self.hip_graph_trace.or(self.of_hip_runtime())),
            (Domain::Kernels, self.kernel_trace.or(all)),
            (Domain::Copies, self.memory_copy_trace.or(all)),
            (Domain::Allocations, self.memory_allocation_trace.or(all)),
            (Domain::Markers, self.marker_trace.or(as_ranges).or(all)),
            (Domain::OpenMp, openmp.or(all)),
        ]);
        let has_only_extras = || self.extras().filter(|on| !on.is_empty()).map(|_| Vec::new());
        chosen.or_else(has_only_extras).map(BTreeSet::from_iter)
    }
}
