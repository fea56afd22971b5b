//! Damage to a sealed log never gives a wrong figure without a word.

use crate::command::tests_folder;
use crate::outputs::files_in;
use graph_model::Trace;
use report::Report;
use std::fs;
use std::path::Path;

/// The JSON report, or else the sentences that name the loss.
fn report(folder: &Path) -> Result<Vec<u8>, String> {
    let trace = Trace::open(folder).map_err(|error| error.to_string())?;
    let processes = trace.processes.iter().map(|logs| logs.read(&mut ()).unwrap()).collect();
    let (report, mut json) = (Report { processes, ..Report::for_trace(&trace) }, Vec::new());
    report::write_json(&report, &mut json).unwrap();
    if report.is_whole() { Ok(json) } else { Err(report.completeness()) }
}

#[test]
fn in_a_thousand_flips_each_report_is_unchanged_or_names_a_loss() {
    let original = files_in(&tests_folder().join("released/hip_sealed")).remove(0);
    let (log, folder) = (fs::read(&original).unwrap(), tempfile::tempdir().unwrap());
    let path = folder.path().join(original.file_name().unwrap());
    fs::write(&path, &log).unwrap();
    let whole = report(folder.path()).unwrap();
    // Most of a short log is room that was never used, so most flips go to words that were.
    let used = Vec::from_iter((0..log.len()).filter(|at| log[at & !7..][..8] != [0; 8]));

    let (mut random, mut losses) = (fastrand::Rng::with_seed(1), 0);
    for flip in 0..1000 {
        let at = match flip % 10 {
            0 => random.usize(..log.len()),
            1 => random.usize(..80),
            2 => 4096 + random.usize(..32),
            _ => used[random.usize(..used.len())],
        };
        let mut damaged = log.clone();
        damaged[at] ^= 1 << random.u8(..8);
        fs::write(&path, damaged).unwrap();
        match report(folder.path()) {
            Ok(json) => assert!(json == whole, "byte {at} changed the report unnoticed"),
            Err(loss) => {
                let causes = ["went missing", "is damaged", "format version", "could not be read"];
                assert!(causes.iter().any(|cause| loss.contains(cause)), "byte {at}: {loss}");
                losses += 1;
            }
        }
    }
    assert!(losses > 850, "{losses}");
}
