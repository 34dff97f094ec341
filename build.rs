//! Gathers the files that `sprag` embeds.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    // `include_dir!` does not notice a file that is added.
    println!("cargo::rerun-if-changed=host/cli/demo");
    println!("cargo::rerun-if-changed=host/cli/templates");
    let templates = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it")).join("templates");
    if templates.exists() {
        fs::remove_dir_all(&templates)?;
    }
    copy(Path::new("host/cli/templates"), &templates)?;
    Ok(())
}

/// Cargo packages no folder that has a manifest. So the templates reach other crates' files through links,
/// and a link to a manifest ends in `.in`, which the copy drops.
fn copy(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        match &*entry.file_name().to_string_lossy() {
            "__pycache__" | "tests" => {}
            name if entry.path().is_dir() => copy(&entry.path(), &to.join(name))?,
            name => _ = fs::copy(entry.path(), to.join(name.trim_end_matches(".in")))?,
        }
    }
    Ok(())
}
