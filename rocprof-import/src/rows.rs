//! What both formats tell of one process.

use graph_model::{Agent, Command, Kernel, Marker, MarkerKind, Origin, Source, Span, Text};
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Rows {
    pub origin: Origin,
    pub span: Span,
    /// By their index, as a [`Command`] names them.
    pub agents: Vec<Agent>,
    pub kernels: BTreeMap<u32, Kernel>,
    pub work: Vec<Work>,
    /// By the exec and the node. Only dagprof's own exports have these.
    pub sources: BTreeMap<(u64, u32), Source>,
    pub calls: Vec<Call>,
    pub markers: Vec<Marker>,
    names: FxHashSet<Text>,
}

/// A dispatch or a copy.
pub struct Work {
    pub call: u64,
    pub thread: u32,
    pub stream: u32,
    pub span: Span,
    pub command: Command,
    /// 0 outside graphs.
    pub exec: u64,
    pub node: Option<u32>,
}

/// One of HIP's.
pub struct Call {
    pub id: u64,
    pub thread: u32,
    pub function: Text,
    pub span: Span,
}

/// The name of a launch's call, for a file that has a row for the launch and none for the call.
pub const LAUNCH_CALL: &str = "hipGraphLaunch";

impl Rows {
    pub fn name(&mut self, name: &str) -> Text {
        self.names.get(name).cloned().unwrap_or_else(|| {
            let name = Text::from(name);
            self.names.insert(name.clone());
            name
        })
    }

    /// `symbol` is that of the kernel's descriptor.
    pub fn add_kernel(
        &mut self,
        id: u32,
        symbol: &str,
        [sgprs, vgprs, accumulation_vgprs]: [u32; 3],
    ) {
        let symbol = symbol.strip_suffix(".kd").unwrap_or(symbol).into();
        self.kernels
            .insert(id, Kernel { symbol, sgprs, vgprs, accumulation_vgprs, ..Kernel::default() });
    }

    /// `source` is like `solver.hip:42`.
    pub fn add_work(&mut self, work: Work, source: Option<&str>) {
        if let Some((node, (file, line))) =
            work.node.zip(source.and_then(|own| own.rsplit_once(':')))
            && let Ok(line) = line.parse()
        {
            self.sources
                .entry((work.exec, node))
                .or_insert_with(|| Source { file: file.into(), line });
        }
        self.work.push(work);
    }

    /// Other operations than marks and ranges are left out.
    pub fn add_marker(&mut self, call: Call, text: &str) {
        let kind = match &*call.function {
            "roctxMarkA" => MarkerKind::Mark,
            "roctxThreadRangeA" | "roctxRangePushA" => MarkerKind::ThreadRange,
            "roctxProcessRangeA" | "roctxRangeStartA" => MarkerKind::ProcessRange,
            _ => return,
        };
        let text = self.name(text);
        self.markers.push(Marker { id: call.id, thread: call.thread, kind, text, span: call.span });
    }
}
