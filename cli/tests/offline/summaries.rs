//! The summary that follows a run.

use crate::made_up::{MadeUp, origin};
use graph_model::{Origin, Trace};
use report::{Detail, Report, Style, TextOptions};

#[test]
fn a_summary_fits_its_lines_and_keeps_its_verdict_whatever_the_program() {
    for seed in 0..20 {
        let (folder, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(seed));
        for pid in 0..random.u32(1..20) {
            let rank = (seed % 2 == 0).then_some(pid);
            let mut log = MadeUp::new(folder.path(), &Origin { pid, rank, ..origin(1) });
            for graph in 0..random.u32(..8) {
                let chain = log.chain(
                    &Vec::from_iter((0..20).map(|node| format!("k{graph}_{node}"))).join(" "),
                );
                (0..8).for_each(|_| log.launch(&chain, &[random.u32(1000..90_000); 20]));
                log.run(&format!("plain{graph}"), 7000);
            }
            // The others are not finished, and each of those is a flaw.
            if seed % 3 == 0 {
                log.finish();
            }
        }
        let trace = Trace::open(folder.path()).unwrap();
        let processes = trace.processes.iter().map(|logs| logs.read(&mut ()).unwrap()).collect();
        let report = Report { processes, ..Report::default() };
        for width in [None, Some(80), Some(30)] {
            let (style, mut text) = (Style { width, colour: false }, Vec::new());
            report::write_text(
                &report,
                TextOptions { detail: Detail::Summary, style, group_by: None },
                &mut text,
            )
            .unwrap();
            let text = String::from_utf8(text).unwrap();
            let verdict = if seed % 3 == 0 { "\nComplete: " } else { "\nIncomplete: " };
            assert!(text.lines().count() <= 23 && text.contains(verdict), "seed {seed}:\n{text}");
        }
    }
}
