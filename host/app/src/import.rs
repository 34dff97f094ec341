//! Brings transcripts into the store: from paths, from the hosts' usual folders, and with labels from a table.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};
use sprag_engine::{Engine, Imported, Operator, Relabel, SourceNote};
use sprag_files::Checkout;
use sprag_hosts::Host;
use sprag_import::{Format, LabelRow, Options, Scoring, discover, project_sources, read_scores};
use sprag_live::real_path;
use sprag_model::Hinted;

use crate::refusal;

/// For how many rows that name no episode the nearest name is sought, which reads all names.
const ROWS_EXPLAINED: usize = 3;

#[derive(Clone, Debug, Default)]
pub struct Request {
    /// Files, folders, or `-` for standard input.
    pub paths: Vec<PathBuf>,
    /// The hosts in whose usual folders to look, and the user's home folder.
    pub hosts: Vec<Host>,
    pub home: PathBuf,
    /// Take only the sessions that began in this folder, or in its like in another work tree.
    pub project: Option<PathBuf>,
    pub format: Option<Format>,
    pub scoring: Scoring,
    /// A table of labels and marks.
    pub labels: Option<PathBuf>,
    /// Replace the episodes that an earlier release read differently.
    pub reread: bool,
}

impl Request {
    /// The refusals that make the import a failure. A bad file that was found in a folder is only noted,
    /// unless there was no other.
    pub fn errors<'a>(&self, imported: &'a Imported) -> Vec<&'a SourceNote> {
        let is_named =
            |note: &SourceNote| self.paths.iter().chain(&self.labels).any(|path| *path == note.path);
        imported.refused.iter().filter(|note| imported.files == 0 || is_named(note)).collect()
    }
}

/// Imports the sessions that any host has had in `project`.
pub fn this_project(engine: &Engine, operator: Operator, home: &Path, project: &Path) -> Result<Imported> {
    let (hosts, home, project) = (Host::ALL.into(), home.into(), Some(project.into()));
    import(engine, operator, &Request { hosts, home, project, ..Request::default() })
}

pub fn import(engine: &Engine, operator: Operator, request: &Request) -> Result<Imported> {
    // A table that cannot be read stops the import before it has changed anything.
    let read = |path: &PathBuf| {
        let rows = || anyhow::Ok(read_scores(File::open(path)?, &request.scoring)?);
        rows().with_context(|| format!("cannot read the labels in `{}`", path.display()))
    };
    let rows = request.labels.as_ref().map(read).transpose()?;
    let within = request.project.as_deref().map(work_trees).unwrap_or_default();
    let mut sources = discover(&request.paths)?;
    for &host in &request.hosts {
        let folders = host.folders(&request.home, host.moved().as_deref());
        if request.hosts.len() == 1 && !folders.iter().any(|folder| folder.is_dir()) {
            bail!(
                refusal!("there is no `{}`", folders[0].display(); "give the folder of the transcripts as a path")
            );
        }
        sources.extend(project_sources(host, &request.home, &within));
    }
    // The options for scores are about the table, if there is one.
    let scoring = if rows.is_some() { Scoring::default() } else { request.scoring.clone() };
    let options = Options { format: request.format, scoring, within, replaces: request.reread };
    let mut imported = engine.import_with(operator, &sources, &options)?;
    if let Some((path, rows)) = request.labels.as_deref().zip(rows) {
        join_labels(engine, operator, path, rows, &mut imported)?;
    }
    Ok(imported)
}

/// `project`, and the same folder in each work tree of its repository.
fn work_trees(project: &Path) -> Vec<PathBuf> {
    let real = real_path(project);
    let mut folders = vec![project.to_owned(), real.clone()];
    if let Some(checkout) = Checkout::around(&real).next()
        && let Ok(below) = real.strip_prefix(&checkout.top)
    {
        // Git notes where the `.git` of each linked work tree lies.
        let linked = fs::read_dir(checkout.repository.join("worktrees")).into_iter().flatten().flatten();
        let linked = linked
            .filter_map(|it| Some(it.path().join(fs::read_to_string(it.path().join("gitdir")).ok()?.trim())));
        let marks = linked.chain([checkout.repository.clone()]).filter(|mark| mark.ends_with(".git"));
        folders.extend(marks.filter_map(|mark| Some(real_path(&mark.parent()?.join(below)))));
    }
    folders
}

/// What a row of a table says of its episode.
pub(crate) fn relabel(LabelRow { episode, label, bad, good, .. }: LabelRow) -> Relabel {
    Relabel { episode, label, bad, good, clear: false }
}

/// A row that names no episode is noted as skipped, and the others are joined.
fn join_labels(
    engine: &Engine,
    operator: Operator,
    path: &Path,
    rows: Vec<LabelRow>,
    imported: &mut Imported,
) -> Result<()> {
    let (store, mut changes) = (engine.store(operator), Vec::new());
    for (at, row) in rows.into_iter().enumerate() {
        if store.find_episode(&row.episode)?.is_some() {
            changes.push(relabel(row));
            continue;
        }
        let explained =
            (at - changes.len() < ROWS_EXPLAINED).then(|| store.episode(&row.episode).err()).flatten();
        let cause = explained.map_or_else(
            || "a label for an episode that is not stored".to_owned(),
            |error| error.with_next_step(),
        );
        imported.skipped.push(SourceNote::new(path, Some(row.line), cause));
        imported.lost_labels += 1;
    }
    imported.labelled += engine.label(operator, &changes)?.len() as u64;
    if changes.is_empty() {
        imported.refused.push(SourceNote::new(path, None, "no row names a stored episode"));
    }
    Ok(())
}
