//! Installing hooks, and checking that they work.

mod settings_file;

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
pub use settings_file::SettingsFile;

use crate::hook::{Host, Stage};

/// The files by which an agent could switch off its hooks, and the programs that these call. Where a
/// host has Sprag's hooks, its missing settings files are made, blank, so that they can be guarded.
pub fn guarded_files(workspace: &Path) -> Result<Vec<PathBuf>> {
    let mut guarded = Vec::new();
    for &host in Host::ALL {
        let files = host.guarded_files(std::env::home_dir().as_deref());
        let files = files.iter().map(|file| workspace.join(file));
        let Some(command) = SettingsFile::read(host, workspace)?.installed(Stage::Call) else {
            guarded.extend(files.filter(|file| file.exists()));
            continue;
        };
        for file in files {
            // One that cannot be made is guarded as it is, and the folders above it take no new entry.
            _ = fs::create_dir_all(file.parent().unwrap_or(workspace))
                .and_then(|()| File::create_new(&file)?.write_all(blank(host, &file).as_bytes()));
            guarded.push(file);
        }
        guarded.extend(Some(workspace.join(&command[0])).filter(|program| program.exists()));
    }
    Ok(guarded)
}

fn blank(host: Host, file: &Path) -> &'static str {
    match host {
        _ if file.extension().is_some_and(|extension| extension == "toml") => "",
        Host::Cursor => "{\"version\": 1, \"hooks\": {}}\n",
        _ => "{}\n",
    }
}
