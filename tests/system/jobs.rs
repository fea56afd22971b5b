//! Ranks under real launchers, trees of processes, and queries over a whole job.

use crate::exported::{csv, json};
use crate::harness::{Finished, Lab, assert_has, built, each, list, program};
use serde_json::json;
use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use xtask::packages::{MPICH, OPEN_MPI, QUERY_ENGINES};

pub fn open_mpi(lab: &Lab) -> Command {
    let mut mpirun = lab.command(OPEN_MPI.on_path().unwrap());
    mpirun.envs([("OMPI_ALLOW_RUN_AS_ROOT", "1"), ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1")]);
    mpirun.args("--oversubscribe --mca btl self,vader --mca oob_tcp_if_include lo -n 4".split(' '));
    mpirun
}

pub fn launch(mut launcher: Command, flags: &str, file: &str, arguments: &str) -> Finished {
    launcher.arg(built("dagprof")).args(flags.split(' ')).arg("--").arg(program(file));
    Finished::of(launcher.args(arguments.split(' ')))
}

fn names_in(lab: &Lab, folder: &str) -> Vec<String> {
    let entries = lab.path(folder).read_dir().into_iter().flatten();
    let mut names =
        Vec::from_iter(entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

const CONTRACT: &str = "--hip-trace --kernel-trace --output-format csv json -d out/rank.%rank% -o out --profile-mpi-ranks";
const SMALL: &str = "nodes 3 launches 2";

#[test]
fn only_the_chosen_ranks_write_and_all_run() {
    for (chosen, folders) in [("0", &["rank.0"][..]), ("0-1,3", &["rank.0", "rank.1", "rank.3"])] {
        // As inside a Slurm allocation, whose variables every rank inherits.
        let lab = Lab::new().with("SLURM_PROCID=0 SLURM_NTASKS=1");
        let run = launch(open_mpi(&lab), &format!("{CONTRACT} {chosen}"), "same_kernel.hip", SMALL)
            .succeeded();
        assert_eq!(
            (run.stdout, names_in(&lab, "out")),
            ("sum 6\n".repeat(4), Vec::from_iter(folders.iter().map(|known| known.to_string())))
        );
        for folder in folders {
            assert_eq!(csv(&lab, &format!("out/{folder}/out_kernel_trace.csv")).len(), 6);
            assert_eq!(list(&json(&lab, &format!("out/{folder}/out_results.json"))["buffer_records"]["kernel_dispatch"]).len(), 6);
        }
    }
    let alone = Lab::new();
    alone.trace_with(&format!("{CONTRACT} 2"), &program("same_kernel.hip"), SMALL).succeeded();
    assert_eq!(csv(&alone, "out/rank.0/out_kernel_trace.csv").len(), 6);
}

#[test]
fn each_job_in_a_folder_is_one_run() {
    let lab = Lab::new();
    for arguments in [SMALL, "nodes 3 launches 5"] {
        launch(open_mpi(&lab), "-d dagprof-trace", "same_kernel.hip", arguments).succeeded();
    }
    assert_has(&lab.dagprof("report").succeeded().stderr, "using run 2 of 2");
    assert_eq!(each(&lab.json()["graphs"], "launches"), json!([5, 5, 5, 5]));
}

#[test]
fn a_wrong_choice_of_ranks_is_refused_before_the_program_starts() {
    for (chosen, cause) in [
        ("3-1", "write 1-3"),
        ("a", "\"a\" is neither"),
        ("0,4", "names rank 4, but the job has 4"),
    ] {
        let lab = Lab::new();
        let run = launch(open_mpi(&lab), &format!("{CONTRACT} {chosen}"), "same_kernel.hip", SMALL);
        assert!(!run.status.success() && run.stdout.is_empty() && names_in(&lab, "out").is_empty());
        assert_has(&run.stderr, cause);
    }
}

#[test]
fn an_unchosen_rank_is_untouched() {
    let lab = Lab::new().with("MY_RANK=1 MY_SIZE=2 OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=2");
    let flags =
        "--mpi-world-rank-variable MY_RANK --mpi-world-size-variable MY_SIZE --profile-mpi-ranks";
    let untraced =
        lab.untraced("env".as_ref(), "").succeeded().stdout.replace("untraced.jsonl", "ran.jsonl");
    let run = lab.dagprof(&format!("{flags} 0 -- env")).succeeded();
    let variables = |listed: &str| BTreeSet::from_iter(listed.lines().map(String::from));
    assert_eq!((variables(&run.stdout), &*run.stderr), (variables(&untraced), ""));
    lab.trace_with(&format!("{flags} 1"), &program("same_kernel.hip"), SMALL).succeeded();
    assert_eq!(lab.json()["processes"][0]["rank"], 1);
}

#[test]
fn the_innermost_launcher_gives_the_rank() {
    let lab = Lab::new()
        .with("OMPI_COMM_WORLD_RANK=7 OMPI_COMM_WORLD_SIZE=8 SLURM_PROCID=5 SLURM_NTASKS=6");
    let mut mpich = lab.command(MPICH.path("bin/mpiexec.hydra"));
    mpich.args(["-launcher", "fork", "-hosts", "127.0.0.1", "-iface", "lo", "-n", "2"]);
    launch(mpich, "--kernel-trace -f csv -d dagprof-trace -o out", "same_kernel.hip", SMALL)
        .succeeded();
    assert_eq!(each(&lab.json()["processes"], "rank"), json!([0, 1]));
    for rank in [0, 1] {
        assert_eq!(csv(&lab, &format!("dagprof-trace/out.rank{rank}_kernel_trace.csv")).len(), 6);
    }
}

fn blocks_in(manual: &str, language: &str) -> Vec<String> {
    manual
        .split(&format!("```{language}\n"))
        .skip(1)
        .map(|rest| rest.split_once("```").unwrap().0.into())
        .collect()
}

#[test]
fn the_late_rank_and_its_node_are_found_by_the_report_and_the_manuals_queries() {
    let lab = Lab::new();
    launch(
        open_mpi(&lab),
        "-f parquet -d dagprof-trace",
        "questions.hip",
        "chain nodes 12 noise 3 slower 5 on_rank 2",
    )
    .succeeded();
    let text = lab.text();
    assert_has(&text, "Graph 0 (HIP): 12 nodes, 11 edges, 120 launches, over 4 ranks");
    assert_has(&text, "Rank 2 is late. It falls behind at node 5 (solve)");
    let late = &lab.json()["job"][0]["late"];
    assert_eq!([&late["rank"], &late["node"]], [2, 5]);
    assert_has(&lab.dagprof("report --rank 0-1,3").succeeded().stdout, "No rank falls behind");

    let manual = std::fs::read_to_string(xtask::workspace::root().join("docs/parquet.md")).unwrap();
    let python = |script: &str, argument: &str| {
        std::fs::write(lab.path("query.py"), script).unwrap();
        let mut python = lab.command(QUERY_ENGINES.path("bin/python"));
        python
            .env_remove("LD_PRELOAD")
            .current_dir(lab.path("dagprof-trace"))
            .arg("../query.py")
            .arg(argument);
        Finished::of(&mut python).succeeded().stdout
    };
    let duckdb = |query: &String| {
        python("import duckdb, sys; print(duckdb.sql(sys.argv[1]).fetchall())", query)
    };
    let answers = Vec::from_iter(blocks_in(&manual, "sql").iter().map(duckdb));
    assert_eq!(
        answers,
        ["[(2, 5)]\n", "[(0, 30, 360), (1, 30, 360), (2, 30, 360), (3, 30, 360)]\n"]
    );
    let answers =
        Vec::from_iter(blocks_in(&manual, "python").iter().map(|script| python(script, "")));
    assert_eq!(
        answers,
        ["2\n{'load(int, int)': 360, 'solve(int, int)': 720, 'store(int, int)': 360}\n"]
    );
}

#[test]
fn workers_that_are_killed_leave_a_trace_each() {
    let lab = Lab::new();
    let run = lab.trace("workers.hip", "").succeeded();
    assert_eq!(run.stdout, "handled\n".repeat(8));
    let report = lab.json();
    assert_eq!(each(&report["graphs"], "launches"), json!(vec![1; 8]));
    for process in list(&report["processes"]) {
        assert_has(&lab.text(), &format!("Process {}: ", process["pid"]));
        assert_eq!(process["ended_by"], "SIGKILL from its parent");
    }
    assert_has(&run.stderr, "ended by SIGKILL from their parent.");
    lab.dagprof("convert -f csv -d out -o fixed").succeeded();
    let files = names_in(&lab, "out").into_iter().filter(|name| name.ends_with("kernel_trace.csv"));
    assert_eq!(Vec::from_iter(files.map(|name| csv(&lab, &format!("out/{name}")).len())), [1; 8]);
}

#[test]
fn equal_process_ids_on_two_hosts_stay_apart() {
    let lab = Lab::new();
    for host in ["one", "two"] {
        let origin = trace_log::Origin {
            host: host.into(),
            pid: 7,
            collector: "hip".into(),
            ..Default::default()
        };
        trace_log::LogWriter::create(&lab.path("dagprof-trace"), &origin).unwrap().finish();
    }
    assert_eq!(each(&lab.json()["processes"], "host"), json!(["one", "two"]));
    lab.dagprof("convert -f json parquet -d out -o fixed").succeeded();
    assert_eq!(names_in(&lab, "out"), ["fixed.7_results.json", "fixed_results.json", "parquet"]);
    assert_eq!(names_in(&lab, "out/parquet/launches/rank=0").len(), 2);
}

#[test]
fn a_signal_reaches_the_program_once_whether_sent_to_dagprof_or_its_group() {
    let lab = Lab::new();
    // Real-time signals queue up, so a second delivery cannot merge with the first.
    let script = "import signal as s\ns.pthread_sigmask(s.SIG_BLOCK, [40, 41])\nprint(flush=True)\n\
        while s.sigwait([40, 41]) == 40: print('got', flush=True)";
    let mut dagprof = Command::new(built("dagprof"));
    dagprof
        .current_dir(lab.path(""))
        .arg("--")
        .arg(xtask::packages::CLANG.path("bin/python"))
        .args(["-c", script]);
    let mut dagprof =
        dagprof.process_group(0).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let (pid, mut output, mut seen) =
        (dagprof.id() as i32, BufReader::new(dagprof.stdout.take().unwrap()), String::new());
    for (target, signal) in [(pid, 40), (-pid, 40), (pid, 41)] {
        output.read_line(&mut seen).unwrap();
        // SAFETY: the process is our child and leads the group, and has not been waited for.
        unsafe { libc::kill(target, signal) };
    }
    output.read_to_string(&mut seen).unwrap();
    assert!(dagprof.wait().unwrap().success());
    assert_eq!(seen, "\ngot\ngot\n");
}
