//! `track`: the operator's side of tracked files.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use serde_json::json;
use sprag_engine::{Engine, Report};
use sprag_gate::Decision;
use sprag_store::Store;

use super::status;
use super::tracking::{Files, Place, Standing, State, replace_file, standings};
use crate::context::Context;
use crate::page::{Tone, quoted};
use crate::workshop::Workshop;
use crate::{Exit, view};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("action").conflicts_with("name"))]
pub struct Args {
    /// Files or folders to put in force as they are, and to watch. With none, lists those that are watched
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The module's name [default: the file's stem]
    #[arg(long)]
    name: Option<String>,
    /// Put in force what has changed on disk, whatever the gate says
    #[arg(long, group = "action")]
    accept: bool,
    /// Put what has changed on disk to the gate
    #[arg(long, group = "action")]
    propose: bool,
    /// Write the active version over what has changed on disk, which the store keeps
    #[arg(long, group = "action")]
    restore: bool,
    /// Write the last edit of this module that was put back into a new folder
    #[arg(long, group = "action", value_name = "NAME", conflicts_with = "paths")]
    recover: Option<String>,
    /// Stop watching; the modules stay in force
    #[arg(long, group = "action", requires = "paths")]
    stop: bool,
    /// Why, for the log
    #[arg(long, value_parser = crate::commands::reason)]
    reason: Option<String>,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let (engine, workshop) = context.engine_and_workshop(None)?;
    let (store, project) = (&engine.store, super::workspace(&std::env::current_dir()?));
    if let Some(name) = &args.recover {
        return recover(context, store, name);
    }
    let mut reports = Vec::new();
    if args.accept || args.propose || args.restore || args.stop {
        for standing in chosen(standings(store, &project)?, &args.paths)? {
            reports.extend(act(&engine, &workshop, args, &standing)?);
        }
    } else {
        ensure!(args.name.is_none() || args.paths.len() == 1, "`--name` names one module; give one path");
        for path in &args.paths {
            reports.extend(adopt(&engine, &workshop, args, &project, path)?);
        }
    }
    let tracked = standings(store, &project)?;
    context.ui.print(&json!({ "tracked": tracked, "decisions": reports }), |page| {
        for report in &reports {
            if args.propose {
                view::decision::headline(page, report, true);
                view::decision::details(page, store, report, false)?;
            } else {
                view::decision::subject(page.put(Tone::Good, "IN FORCE"), report);
            }
        }
        if tracked.is_empty() {
            page.line("Nothing is tracked.")
                .next(&[("sprag track PATH".into(), "watch a rule, checker or skill")]);
        }
        status::tracked(page, &tracked);
        page.next(&status::tracking_steps(&tracked));
        Ok(())
    })?;
    let any = |decision| args.propose && reports.iter().any(|report| report.decision == decision);
    Ok(if any(Decision::Rejected) {
        Exit::Rejected
    } else if any(Decision::Pending) {
        Exit::Pending
    } else {
        Exit::Done
    })
}

/// Those that the user gave, by path or by name, or else all.
fn chosen(mut all: Vec<Standing>, given: &[PathBuf]) -> Result<Vec<Standing>> {
    let means = |given: &Path, standing: &Standing| {
        given == Path::new(&standing.name)
            || std::path::absolute(given)
                .is_ok_and(|path| sprag_live::real_path(&path) == standing.place.path)
    };
    if let Some(unknown) = given.iter().find(|given| !all.iter().any(|standing| means(given, standing))) {
        bail!("`{}` is not tracked; `sprag track` lists what is", unknown.display());
    }
    all.retain(|standing| given.is_empty() || given.iter().any(|given| means(given, standing)));
    Ok(all)
}

fn adopt(
    engine: &Engine,
    workshop: &Workshop,
    args: &Args,
    project: &Path,
    path: &Path,
) -> Result<Option<Report>> {
    let given = sprag_toolchain::Source::read(path)?.name;
    let (name, real) = (args.name.as_ref().unwrap_or(&given), path.canonicalize()?);
    let (form, tracked) = (Place::tracked_form(project, &real)?, engine.store.tracked()?);
    let known = tracked.get(name);
    if let Some(other) = known.filter(|other| **other != form && Place::new(project, other).path.exists()) {
        bail!(
            "`{name}` is the name of `{}`; give `{}` another with `--name`",
            other.display(),
            path.display()
        );
    }
    let report =
        accept(engine, workshop, &real, name, args.reason.as_deref().unwrap_or("adopted by `sprag track`"))?;
    if known.is_none_or(|known| *known != form) {
        engine.store.write()?.track(name, Some(&form))?;
    }
    Ok(report)
}

/// None if this version is in force already.
fn accept(
    engine: &Engine,
    workshop: &Workshop,
    path: &Path,
    name: &str,
    reason: &str,
) -> Result<Option<Report>> {
    match engine.promote(&workshop.candidate(path, Some(name))?, reason, false) {
        Err(sprag_engine::Error::AlreadyActive(_)) => Ok(None),
        report => Ok(Some(report?)),
    }
}

fn act(engine: &Engine, workshop: &Workshop, args: &Args, standing: &Standing) -> Result<Option<Report>> {
    let (store, Standing { name, place, state, .. }) = (&engine.store, standing);
    match state {
        _ if args.stop => _ = store.write()?.track(name, None)?,
        State::Changed if args.accept => {
            let reason = args.reason.as_deref().unwrap_or("accepted by `sprag track`");
            return accept(engine, workshop, &place.path, name, reason);
        }
        State::Changed if args.propose => {
            return Ok(Some(engine.propose(&workshop.candidate(&place.path, Some(name))?, &[])?));
        }
        State::Changed | State::Missing if args.restore => {
            let admitted =
                place.admitted(store, store.active()?.set.get(name).context("it was retired just now")?)?;
            let (now, _) = place.read(&admitted);
            store.write()?.put_back(sprag_store::Actor::Operator, name, &now.encode()?)?;
            place.restore(&now, &admitted)?;
        }
        _ => {}
    }
    Ok(None)
}

fn recover(context: &Context, store: &Store, name: &str) -> Result<Exit> {
    let (seq, files) =
        store.edits_put_back(name)?.pop().with_context(|| format!("no edit to `{name}` was put back"))?;
    let (files, folder) = (Files::decode(store.blob(files)?)?, PathBuf::from(format!("{name}.edit-{seq}")));
    std::fs::create_dir(&folder).with_context(|| format!("cannot make the folder `{}`", folder.display()))?;
    files.0.iter().try_for_each(|(file, content)| replace_file(&folder.join(file), content))?;
    context.ui.print(
        &json!({ "name": name, "folder": folder, "files": files.0.keys().collect::<Vec<_>>() }),
        |page| {
            page.put(Tone::Good, "RECOVERED")
                .line(format!("  the edit of log entry {seq} is in {}", folder.display()));
            page.next(&[(
                format!("sprag replay {} --name {name}", quoted(folder.display())),
                "see what the gate makes of it",
            )]);
            Ok(())
        },
    )?;
    Ok(Exit::Done)
}
