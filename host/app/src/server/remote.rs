//! Has a server run a command, where `SPRAG_SOCKET` names one.
//!
//! Every argument that is a `PathBuf` is read and written on this side, and travels as bytes. So a new
//! command works here if it takes its paths as that type, and opens no others.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use sprag_live::real_path;
use sprag_model::Package;
use sprag_serve::{Client, Data, Item, Outcome, Parcel, Request, Service, is_plain};
use sprag_toolchain::Source;

use super::{Line, connect, socket};

/// Runs a command line on the server. None if it is to run here. `store` is the one that the user named.
pub fn forward(store: Option<&Path>, line: Line, args: Vec<String>) -> Result<Option<Outcome>> {
    if line.is_local || socket().is_none() {
        return Ok(None);
    }
    connect(store)?.map(|(client, _)| run(&client, without_store(args), line.paths)).transpose()
}

/// Sends the files at `paths`, which `args` name, and writes those that the command makes.
fn run(client: &Client, mut args: Vec<String>, paths: Vec<PathBuf>) -> Result<Outcome> {
    let (mut files, mut aliases) = (Parcel::new(), Vec::new());
    for path in paths {
        let mut alias = path.clone();
        if !is_plain(&path) {
            let real = real_path(&std::path::absolute(&path)?);
            let name = path.file_name().or(real.file_name()).context("`/` is no module")?;
            alias = Path::new(&format!("@elsewhere-{}", aliases.len())).join(name);
            rename(&mut args, &path, &alias);
            aliases.push((alias.clone(), path.clone()));
        }
        pack(&path, &alias, &mut files)?;
    }
    let mut outcome: Outcome = serde_json::from_value(client.answer(Request::Command { args, files })?)?;
    for (sent, item) in &outcome.files {
        let meant = aliases
            .iter()
            .find_map(|(alias, path)| Some(path.iter().chain(sent.strip_prefix(alias).ok()?).collect()));
        let path: PathBuf = meant.unwrap_or_else(|| sent.clone());
        item.write(&path).with_context(|| format!("cannot write `{}`", path.display()))?;
    }
    for (alias, path) in aliases {
        for text in [&mut outcome.stdout, &mut outcome.stderr] {
            *text = text.replace(&*alias.to_string_lossy(), &path.to_string_lossy());
        }
    }
    Ok(outcome)
}

/// The server checks the paths again, so one that is missed here is refused.
fn rename(args: &mut [String], path: &Path, alias: &Path) {
    let (path, alias) = (path.to_string_lossy(), alias.to_string_lossy());
    let is_option = |before: &str| before.starts_with('-') && (before.ends_with('=') || before.len() == 2);
    for arg in args {
        if let Some(before) = arg.strip_suffix(&*path).filter(|before| before.is_empty() || is_option(before))
        {
            *arg = format!("{before}{alias}");
        }
    }
}

/// Lays the module at `path` out at `alias`, as it would be read from there. A path that is missing may
/// be one to write.
fn pack(path: &Path, alias: &Path, files: &mut Parcel) -> Result<()> {
    if !path.exists() || path.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
        return Ok(());
    }
    let is_folder = path.is_dir();
    let contents = match Source::read(path) {
        // It may be another kind of file, or one to overwrite.
        Err(sprag_toolchain::Error::NotAModule(_)) if !is_folder => {
            files.insert(alias.to_owned(), Item::File(Data(std::fs::read(path)?)));
            return Ok(());
        }
        source => source?.package.files,
    };
    for (name, content) in contents {
        let place = match name.as_str() {
            _ if is_folder => alias.join(name),
            Package::EXAMPLES => alias.with_extension(name),
            _ => alias.with_file_name(name),
        };
        files.insert(place, Item::File(Data(content.into())));
    }
    Ok(())
}

fn without_store(args: Vec<String>) -> Vec<String> {
    let (mut args, mut kept) = (args.into_iter(), Vec::new());
    while let Some(arg) = args.next() {
        match arg.as_str() {
            "--" => kept.extend([arg].into_iter().chain(&mut args)),
            "--store" => _ = args.next(),
            _ if arg.starts_with("--store=") => {}
            _ => kept.push(arg),
        }
    }
    kept
}
