//! Installed packages, and work that is spread over machines. `.ci/packages` tries the packages themselves.

mod contents;
mod gather;
mod ray;
mod shards;

use crate::support::Project;

/// Runs a command whose output is parcels, and saves them in the project.
#[track_caller]
fn parcels(project: &Project, arguments: &[&str], file: &str) -> Vec<u8> {
    let output = project.command(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    project.write(file, &output.stdout);
    output.stdout
}
