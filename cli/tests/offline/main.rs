//! Tests that need no GPU runtime: they read stored or made-up logs.

mod bit_flips;
mod command;
mod findings;
mod fourth_runtime;
mod gate;
mod gate_study;
mod made_up;
mod messages;
mod outputs;
mod pinned;
mod rebuilds;
mod retention;
mod rocprof_files;
mod runs;
mod solver;
mod steps;
mod summaries;
mod verdicts;
