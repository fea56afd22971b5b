//! Every output for the files in `released`, which stand for what users have stored, against `expected`.
//! `UPDATE_EXPECT=1` writes that folder anew.

use crate::command::{printed, tests_folder};
use crate::outputs::{as_text, digest};
use expect_test::expect_file;

fn check(name: &str, actual: &str) {
    expect_file![tests_folder().join("expected").join(name)].assert_eq(actual);
}

/// On fewer lines, and with each value as it was written.
fn compact(json: &str) -> String {
    let is_outer = |line: &str| line.len() - line.trim_start().len() <= 6;
    let lines = json.lines().map(|line| match line {
        _ if is_outer(line) || line == "        {" => format!("\n{line}"),
        _ => line.trim_start().into(),
    });
    String::from_iter(lines).trim_start().to_owned() + "\n"
}

fn page_data(html: &str) -> &str {
    let (_, data) = html.split_once(r#"id="data">"#).unwrap();
    data.split_once("</script>").unwrap().0
}

fn check_trace(name: &str) {
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(
        tests_folder().join("released").join(name),
        folder.path().join("trace"),
    )
    .unwrap();
    let run = |arguments| printed(folder.path(), arguments);
    check(&format!("{name}.txt"), &(run("report trace") + &run("report trace --group-by source")));
    check(&format!("{name}.json"), &compact(&run("report trace --format json")));

    run("convert trace -d out -o %rank% --stats -f csv json rocpd pftrace parquet");
    let mut files = as_text(&folder.path().join("out"));
    files.insert("graph.dot".into(), run("report trace --format dot"));
    files.insert("page.json".into(), page_data(&run("report trace --format html")).into());
    // The other files hold the same rows, and would only make a change harder to read.
    let is_shown = |path: &str| {
        path.ends_with("_trace.csv") || path.ends_with(".dot") || path.contains("/launches/")
    };
    let section = |(path, text): (&String, &String)| {
        format!("== {path}\n{}", if is_shown(path) { text.clone() } else { digest(text) })
    };
    check(&format!("{name}.exports"), &String::from_iter(files.iter().map(section)));
}

macro_rules! traces {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            check_trace(stringify!($name));
        }
    )*};
}

traces! {
    cuda cuda_killed cuda_loop cuda_nested
    hip hip_copies hip_deferred hip_rebuilt hip_sampled hip_sealed hip_updated killed mpi openmp openmp_target
    sycl_on_cpu sycl_on_hip sycl_split
}

#[test]
fn diffs_and_parts() {
    let commands = [
        "diff hip hip_sampled",
        "diff hip_updated hip_rebuilt",
        "diff hip_updated killed --format json",
        "report hip --launches 2-3",
        "report hip_rebuilt --graph 1",
        "report mpi --rank 1",
        "report sycl_split --graph 0 --launches 1",
        "replay recording.hrr --info",
    ];
    let released = tests_folder().join("released");
    let section = |command: &&str| format!("== {command}\n{}", printed(&released, command));
    check("commands.txt", &String::from_iter(commands.iter().map(section)));
}
