//! Differences of times, in words.

use crate::words::duration;
use graph_model::{Shift, Trend};

pub fn signed(ns: f64, plus: &str) -> String {
    let sign = if ns <= -0.5 {
        "-"
    } else if ns >= 0.5 {
        plus
    } else {
        ""
    };
    format!("{sign}{}", duration(ns.abs().round() as u64))
}

pub fn shift_sentence(shift: Shift) -> String {
    let [old, new] = [shift.old_median, shift.new_median].map(duration);
    let judgement = match shift.trend {
        Trend::Slower => "slower",
        Trend::Faster => "faster",
        Trend::WithinNoise => "within noise",
        Trend::TooFewSamples => "too few launches to tell",
    };
    format!("{old} to {new} ({:+.1}%, medians): {judgement}.", shift.percent())
}
