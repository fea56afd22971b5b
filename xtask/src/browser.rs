//! Drives a page in headless Chromium.

use crate::packages::{CHROMIUM, NODE, PLAYWRIGHT};
use crate::workspace;
use anyhow::{Context, Result};
use std::path::Path;
use std::process::Command;

/// `xtask/browser.js` says what a scenario is.
pub fn open(page: &Path, scenario: &Path) -> Result<Command> {
    let mut node = Command::new(NODE.path("bin/node"));
    node.arg(workspace::root().join("xtask/browser.js")).arg(PLAYWRIGHT.path(""));
    node.arg(CHROMIUM.on_path().context("chromium is not on PATH")?).args([page, scenario]);
    Ok(node)
}
