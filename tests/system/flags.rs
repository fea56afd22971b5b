//! rocprofv3's flags and input files.

use crate::command::assert_refused;
use crate::exported::{csv, distinct, json};
use crate::harness::{Finished, Lab, assert_has, built, library, program};
use std::fs;

fn files(lab: &Lab, folder: &str) -> String {
    let names = lab
        .path(folder)
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = names.filter(|name| !name.ends_with(".dagprof")).collect();
    names.sort();
    names.join(" ")
}

fn trace(lab: &Lab, flags: &str) -> Finished {
    lab.trace_with(flags, &program("reference.hip"), "").succeeded()
}

#[test]
fn what_is_not_offered_is_refused_by_name_before_the_start() {
    let lab = Lab::new();
    for flags in [
        "--pmc SQ_WAVES",
        "--pc-sampling-unit=time",
        "--att",
        "--kfd-trace true",
        "-E counters.yaml",
    ] {
        let name = flags.split([' ', '=']).next().unwrap();
        assert_refused(
            lab.dagprof(&format!("--kernel-trace {flags} -- echo started")),
            &format!("{name} is not offered"),
        );
    }
    assert_refused(lab.dagprof("-o %rnak% -- echo started"), "%rnak% is not a key");
    assert_refused(
        lab.dagprof("--preload lib/absent.so -- echo started"),
        "cannot preload lib/absent.so",
    );
    for (flags, cause) in [
        ("-f otf2", "'otf2'"),
        ("-P 1:2", "as in 10:5:3"),
        ("--perfetto-backend system", "possible values: inprocess"),
    ] {
        assert_has(&lab.dagprof(&format!("{flags} -- echo started")).stderr, cause);
    }
    let taken = "--hsa-trace false --att=no --perfetto-backend inprocess --suppress-marker-preload";
    assert_eq!(lab.dagprof(&format!("{taken} -- echo --pmc")).succeeded().stdout, "--pmc\n");
}

#[test]
fn by_default_a_database_is_named_after_host_and_process() {
    let lab = Lab::new();
    trace(&lab, "--kernel-trace");
    let process = &lab.json()["processes"][0];
    assert_eq!(
        files(&lab, process["host"].as_str().unwrap()),
        format!("{}_results.db", process["pid"])
    );
}

#[test]
fn keys_name_the_folder_and_the_files() {
    let lab =
        Lab::new().with("OMPI_COMM_WORLD_RANK=2 OMPI_COMM_WORLD_SIZE=4 SLURM_PROCID=0 TRIAL=seven");
    trace(
        &lab,
        "--sys-trace --hip-trace false --ompt-trace false --memory-allocation-trace=0 -d out/rank.%rank% -o %tag%-%size%-%env{TRIAL}% -f CSV,json",
    );
    let endings = [
        "agent_info.csv",
        "hsa_api_trace.csv",
        "kernel_trace.csv",
        "marker_api_trace.csv",
        "memory_copy_trace.csv",
        "results.json",
    ];
    assert_eq!(
        files(&lab, "out/rank.2"),
        endings.map(|ending| format!("reference-4-seven_{ending}")).join(" ")
    );
    assert_has(&lab.dagprof("report out").succeeded().stdout, "rank 2");
}

#[test]
fn processes_and_ranks_with_one_name_keep_their_own_files() {
    let lab = Lab::new().with("PMI_RANK=1 PMI_SIZE=2");
    let mut command = lab.command(built("dagprof"));
    command
        .args("--kernel-trace -d DIR -o out -f json -- sh -c".split(' '))
        .arg("\"$0\" && \"$0\"")
        .arg(program("reference.hip"));
    Finished::of(&mut command).succeeded();
    let names = files(&lab, "DIR");
    let pids: Vec<_> = names
        .split(' ')
        .map(|name| json(&lab, &format!("DIR/{name}"))["metadata"]["pid"].clone())
        .collect();
    assert_eq!(names, format!("out.rank1.{}_results.json out.rank1_results.json", pids[0]));
    assert_ne!(pids[0], pids[1]);
}

#[test]
fn convert_gives_what_the_run_gave_and_names_kernels_as_asked() {
    let lab = Lab::new();
    trace(&lab, "--hip-trace --kernel-trace -d DIR -o run -f csv");
    for (flags, name) in [
        ("-M", "_Z8kernel_cPii.kd"),
        ("--truncate-kernels", "kernel_c"),
        ("", "kernel_c(int*, int)"),
    ] {
        lab.dagprof(&format!("convert DIR -o later --output-format csv {flags}")).succeeded();
        assert!(distinct(&csv(&lab, "DIR/later_kernel_trace.csv"), "Kernel_Name").contains(&name));
    }
    for file in ["kernel_trace", "hip_api_trace", "graph_launch_trace", "agent_info"] {
        assert_eq!(
            lab.read(&format!("DIR/later_{file}.csv")),
            lab.read(&format!("DIR/run_{file}.csv"))
        );
    }
    assert_refused(lab.dagprof("convert DIR -d /dev/null/out"), "/dev/null/out");
}

#[test]
fn statistics_add_up_to_the_rows() {
    let lab = Lab::new();
    let run = trace(&lab, "--kernel-trace --stats --summary -u usec -T -o out -f csv json");
    let rows = csv(&lab, "out_kernel_trace.csv");
    let time = |row: &crate::exported::Row, column: &str| row[column].parse::<u64>().unwrap();
    let total: u64 = rows
        .iter()
        .filter(|row| row["Kernel_Name"] == "kernel_a")
        .map(|row| time(row, "End_Timestamp") - time(row, "Start_Timestamp"))
        .sum();
    let first = &csv(&lab, "out_kernel_stats.csv")[0];
    assert_eq!(
        (&*first["Name"], time(first, "Calls"), time(first, "TotalDurationNs")),
        ("kernel_a", 303, total)
    );
    assert_eq!(time(&csv(&lab, "out_domain_stats.csv")[0], "Calls"), rows.len() as u64);
    assert_eq!(
        json(&lab, "out_results.json")["summary"][0]["stats"]["operations"][0]["value"]["sum"],
        total
    );
    let line = run.stderr.lines().find(|line| line.contains("kernel_a")).unwrap();
    assert_eq!(
        Vec::from_iter(line.split_whitespace().take(4)),
        ["kernel_a", "KERNEL_DISPATCH", "303", &format!("{:.3}", total as f64 / 1e3)]
    );
}

#[test]
fn nothing_is_collected_outside_the_periods() {
    for (periods, rows) in [("1:1:1", 0), ("0:1:1", 101), ("0:0.000000000001:1 0:1:0", 101)] {
        let lab = Lab::new();
        trace(
            &lab,
            &format!(
                "--hip-graph-trace -o out -f csv --collection-period-unit hour --collection-period {periods}"
            ),
        );
        assert_eq!(csv(&lab, "out_graph_launch_trace.csv").len(), rows, "{periods}");
    }
}

#[test]
fn preloads_come_first_and_the_log_level_sets_what_is_said() {
    let (lab, own) = (Lab::new(), library("roctx.hip", "own", &[]));
    let run = lab
        .dagprof(&format!(
            "--log-level env --preload {} libm.so.6 -- printenv LD_PRELOAD",
            own.display()
        ))
        .succeeded();
    assert_eq!(
        run.stdout,
        format!(
            "libsim_gpu.so:{}:libm.so.6:{}:{}\n",
            own.display(),
            built("libdagprof_ompt.so").display(),
            built("libdagprof_hip.so").display()
        )
    );
    assert_has(&run.stderr, "dagprof: XPTI_TRACE_ENABLE=1\n");
    assert_eq!(trace(&lab, "--kernel-trace --log-level error").stderr, "");
}

#[test]
fn an_input_file_gives_flags_however_it_was_saved() {
    let yaml = "# Kernels only\njobs:\n  - kernel_trace: yes\n    hsa_trace: false\n    pmc: []\n    output_format: [csv]\n    output_directory: DIR\n";
    let json = "{\n\t\"jobs\": [{\"kernel_trace\": true, \"output_format\": \"csv\", \"output_directory\": \"DIR\", \"output_file\": \"out\"}]\n}";
    let utf16: Vec<_> =
        format!("\u{feff}{json}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (name, bytes) in [
        ("a.yml", format!("\u{feff}{}", yaml.replace('\n', "\r\n")).into_bytes()),
        ("a.JSON", utf16),
    ] {
        let lab = Lab::new();
        fs::write(lab.path(name), bytes).unwrap();
        trace(&lab, &format!("-i {name} -o out"));
        assert_eq!(files(&lab, "DIR"), "out_agent_info.csv out_kernel_trace.csv");
    }
}

#[test]
fn each_job_is_a_run_of_its_own() {
    let lab = Lab::new();
    fs::write(
        lab.path("jobs.yaml"),
        "jobs:\n- {kernel_trace: true, output_format: [json]}\n- {hip_trace: true}\n",
    )
    .unwrap();
    assert_eq!(trace(&lab, "-i jobs.yaml -d DIR -o out").stdout, "sum 606\n".repeat(2));
    assert_eq!(
        [files(&lab, "DIR/pass_1"), files(&lab, "DIR/pass_2")],
        ["out_results.json", "out_results.db"]
    );
}

#[test]
fn a_bad_input_file_is_refused_with_its_cause() {
    let lab = Lab::new();
    let (deep, large) = (format!("jobs: {}", "[".repeat(2000)), "#".repeat(1 << 17));
    for (name, text, cause) in [
        ("a.yaml", "jobs:\n- kernel_trace: true\n- pmc: [SQ_WAVES]", "job 2: --pmc is not offered"),
        ("a.yaml", "jobs:\n- kernel_trcae: true", "'--kernel-trcae'"),
        ("a.yaml", "jobs:\n- kernel_trace: maybe", "'maybe'"),
        (
            "a.yaml",
            "jobs:\n- output_file: other",
            "`output_file` is other here, and out on the command line",
        ),
        ("a.yaml", "kernel_trace: true", "no `jobs` list"),
        ("a.yaml", "stats: true\njobs: [{}]", "`stats` stands beside `jobs`"),
        ("a.json", r#"{"jobs": [{"stats": true, "stats": false}]}"#, "duplicate"),
        ("a.json", r#"{"jobs": [{"stats": true,}]}"#, "line 1 column 26"),
        ("a.txt", "pmc: SQ_WAVES", "hardware counters"),
        ("a.yaml", &deep, "a.yaml"),
        ("a.yaml", &large, "larger than 64 KiB"),
    ] {
        fs::write(lab.path(name), text).unwrap();
        assert_refused(lab.dagprof(&format!("-i {name} -o out -- echo started")), cause);
    }
}
