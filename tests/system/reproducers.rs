//! `dagprof extract` and `--bisect`.

use crate::harness::{assert_has, line_of};
use crate::replayed_features::recorded;
use crate::replays::{Studio, replacement};
use std::path::Path;

fn bytes_in(path: &Path) -> u64 {
    match path.read_dir() {
        Ok(entries) => entries.map(|entry| bytes_in(&entry.unwrap().path())).sum(),
        Err(_) => path.metadata().unwrap().len(),
    }
}

fn check_extracted(studio: &Studio, launch: u64) {
    let small = format!("small{launch}");
    studio.expect(
        &format!("dagprof extract x.hrr --launch {launch} -o {small}"),
        0,
        "Wrote launch",
    );
    studio.expect(&format!("hrr-playback {small} --repeat 3"), 0, "PASS");
    studio.expect(&format!("TWINS=err hrr-playback {small}"), 1, "FAIL: mismatches");
}

#[test]
fn one_launch_of_a_thousand_needs_only_its_own_memory_and_code() {
    let studio = recorded("updates");
    // One input of 256 KiB, the output, and the pinned total.
    let memory = (256 << 10) + 2 * 4096;
    let said = studio
        .expect("dagprof extract x.hrr --launch 777 -o small", 0, &format!("the {memory} bytes"))
        .stdout;
    assert_has(&said, "equal to the recording in all 777 comparisons");
    let small = archive::processes(&studio.lab.path("small")).unwrap().remove(0);
    let code = bytes_in(&studio.folder().join("code_objects"));
    assert!(bytes_in(&small) <= memory + code + 8192, "{} with {code} of code", bytes_in(&small));

    // Its last result is the one that the program got from that launch.
    let totals = |folder: &Path| {
        let mut reader = archive::Reader::open(folder).unwrap();
        let results =
            std::iter::from_fn(|| reader.next_event().unwrap()).filter_map(|event| match event {
                archive::Event::Result { bytes, .. } => Some(bytes.pieces),
                _ => None,
            });
        Vec::from_iter(results)
    };
    assert!(totals(&small).contains(&totals(&studio.folder())[777]));

    studio.expect(
        "dagprof extract x.hrr --launch 1000 -o none",
        1,
        "the archive has 1000 graph launches",
    );
    studio.expect("dagprof extract x.hrr --launch 0 -o small", 1, "small is there already");
    studio.expect("hrr-playback x.hrr --repeat 2", 1, "that `dagprof extract` wrote");
    std::fs::remove_dir_all(studio.lab.path("x.hrr")).unwrap();
    studio.expect("hrr-playback small", 0, "PASS: 3 buffers");
    studio.expect("TWINS=err hrr-playback small", 1, "FAIL: mismatches");
    studio.expect("dagprof -d before -- hrr-playback small --repeat 30", 0, "saw 60 of 60");
    studio.expect(
        &format!(
            "dagprof -d after -- hrr-playback small --repeat 30 --replace-kernel scale={}",
            replacement()
        ),
        0,
        "PASS",
    );
    studio.expect("dagprof diff before after", 0, "\n  quicker ");
}

#[test]
fn what_it_reaches_through_pointers_mappings_and_host_nodes_comes_along() {
    for (case, launch) in [("list", 1), ("virtual", 0), ("host", 2)] {
        check_extracted(&recorded(case), launch);
    }
}

#[test]
fn a_graph_that_was_built_changed_and_cloned_is_extracted_as_it_then_was() {
    let studio = Studio::recorded("explicit");
    [3, 6].into_iter().for_each(|launch| check_extracted(&studio, launch));
}

#[test]
fn one_wrong_node_of_200_on_the_fiftieth_launch_is_named_with_its_line() {
    let studio = recorded("stages");
    let line = line_of("replayed_more.hip", "// made wrong");
    for (flags, start) in
        [("--reference-env TWINS=", "FIRST DIFFERENCE"), ("", "FIRST TO WRITE WHAT DIFFERS")]
    {
        let run = studio.expect(
            &format!("TWINS=node dagprof replay x.hrr --bisect {flags}"),
            1,
            &format!("{start}: launch 49, node 137 (stage) at "),
        );
        assert_has(&run.stdout, &format!("replayed_more.hip:{line}\n"));
    }
    studio.expect(
        "hrr-playback x.hrr --bisect",
        0,
        "NO DIFFERENCE: two replays agree after each of 60 launches",
    );
}

#[test]
fn so_is_a_kernel_outside_graphs_and_a_node_among_copies() {
    let bisect = "TWINS=err hrr-playback x.hrr --bisect --reference-env TWINS=";
    Studio::recorded("plain").expect(bisect, 1, ", the kernel scale at ");
    Studio::recorded("explicit").expect(bisect, 1, "launch 0, node 2 (scale) at ");
}
