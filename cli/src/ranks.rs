//! Which ranks of a job are traced.

use crate::arguments::Ranks;
use anyhow::{Result, ensure};
use trace_log::{NAMING_VARIABLES, Rank};

impl Ranks {
    /// Also makes the named variables count for dagprof itself, and for the collectors.
    pub fn includes_this_one(&self) -> Result<bool> {
        for (variable, name) in NAMING_VARIABLES
            .iter()
            .zip([&self.mpi_world_rank_variable, &self.mpi_world_size_variable])
        {
            let Some(name) = name else { continue };
            if let Ok(value) = std::env::var(name) {
                ensure!(
                    value.trim().parse::<u32>().is_ok(),
                    "{name} is {value:?}, which is no number"
                );
            }
            // SAFETY: dagprof has no other thread before the first program starts.
            unsafe { std::env::set_var(variable, name) };
        }
        let Some((chosen, rank)) = self.profile_mpi_ranks.as_ref().zip(Rank::of_this_process())
        else {
            return Ok(true);
        };
        if let Some(size) = rank.job_size {
            let highest = chosen.highest();
            ensure!(
                highest < size.into(),
                "--profile-mpi-ranks names rank {highest}, but the job has {size}, numbered from 0"
            );
        }
        Ok(chosen.contains(rank.number.into()))
    }
}
