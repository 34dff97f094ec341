//! The operator's side of tracked files: starting, listing and settling.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use serde::Serialize;
use sprag_engine::{Candidate, Operator, Report};
use sprag_live::real_path;
use sprag_store::{Actor, Roster};

use super::deliver::mark_delivered;
use super::disk::{Files, Place};
use super::ledger::Ledger;
use super::places::{Watch, is_skills_folder, skill_name, skills_folders, subfolders, watched};
use crate::{App, refusal};

/// A tracked module or skills folder, as the operator sees it.
#[derive(Serialize)]
pub struct TrackedModule {
    pub name: String,
    pub path: PathBuf,
    pub state: State,
    /// Every file that is part of it.
    pub files: Vec<PathBuf>,
    #[serde(skip)]
    watch: Watch,
}

sprag_model::keywords! {
    pub enum State {
        Admitted = "admitted",
        Changed = "changed",
        /// An agent's edit is on disk, and its session has not stopped yet.
        Editing = "editing",
        /// A skill in a skills folder that nobody has accepted.
        New = "new",
        Missing = "missing",
        Retired = "retired",
        /// A skills folder.
        Folder = "folder",
    }
}

/// What to do with the modules that have changed on disk.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Accept,
    Propose,
    Restore,
    Stop,
}

impl App {
    /// How each tracked module's files compare with its active version.
    pub fn tracked(&self) -> Result<Vec<TrackedModule>> {
        let (store, root) = (self.records()?, real_path(&self.workspace));
        let (tracked, active) = (store.tracked()?, store.active()?.set);
        let mut watches = watched(&tracked, &active, &root, &[]);
        for (name, form) in &tracked {
            if watches.iter().all(|watch| watch.name != *name) {
                let (place, form) = (Place::new(&root, form), form.to_string_lossy().into());
                watches.push(Watch { name: name.clone(), form, place, active: None });
            }
        }
        watches.sort_by(|one, other| one.form.cmp(&other.form));
        let ledger = Ledger::open_if_used(store.folder())?;
        let tree = ledger.as_ref().and_then(|ledger| ledger.state.trees.get(&root));
        let mut all = Vec::new();
        for watch in watches {
            let admitted =
                watch.active.as_ref().map(|module| watch.place.admitted(&store, module)).transpose()?;
            let now = || watch.place.read(admitted.as_ref().unwrap_or(&Files::default()));
            let is_edited =
                tree.and_then(|tree| tree.places.get(&watch.form)).is_some_and(|it| it.history.has_edits());
            let in_folder = skills_folders(&tracked).any(|folder| watch.form.starts_with(folder));
            let state = match &admitted {
                _ if is_skills_folder(&watch.name) => State::Folder,
                Some(admitted) if now() == *admitted => State::Admitted,
                _ if is_edited => State::Editing,
                Some(_) if !watch.place.path.exists() => State::Missing,
                Some(_) => State::Changed,
                None if in_folder && now().is_skill() => State::New,
                None if in_folder => continue,
                None => State::Retired,
            };
            let files = admitted.iter().flat_map(|files| files.0.keys()).map(|name| watch.place.file(name));
            let files = files.map(|file| file.strip_prefix(&root).unwrap_or(&file).to_owned()).collect();
            all.push(TrackedModule {
                name: watch.name.clone(),
                path: (&watch.form).into(),
                state,
                files,
                watch,
            });
        }
        Ok(all)
    }

    /// Puts the module at `path` in force as it is, and watches it. A skills folder stands for each skill in it.
    pub fn track(
        &self,
        operator: Operator,
        path: &Path,
        name: Option<&str>,
        reason: Option<&str>,
    ) -> Result<Vec<Report>> {
        let (store, reason) = (self.engine.store(operator), reason.unwrap_or("adopted by `sprag track`"));
        let real = path.canonicalize().with_context(|| format!("cannot read `{}`", path.display()))?;
        let holds_skill = |folder: &Path| folder.join(Files::SKILL).is_file();
        // A skill is its whole folder, and is named after that.
        let is_main_file = real.ends_with(Files::SKILL) && real.parent() != Some(&real_path(&self.workspace));
        let real = real.parent().filter(|_| is_main_file).unwrap_or(&real);
        let (form, tracked) = (Place::tracked_form(&self.workspace, real)?, store.tracked()?);
        let mut skills = subfolders(real);
        skills.retain(|skill| holds_skill(&real.join(skill)));
        let is_empty =
            real.ends_with("skills") && real.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        if holds_skill(real) || (skills.is_empty() && !is_empty) {
            let known =
                tracked.iter().find(|(_, known)| known.as_os_str() == form.as_str()).map(|(name, _)| name);
            let own = sprag_toolchain::Source::read(real)?.name;
            let name = name.or(known.map(String::as_str)).unwrap_or(&own);
            return Ok(Vec::from_iter(self.adopt(operator, name, &form, reason)?));
        }
        ensure!(
            name.is_none(),
            refusal!("`{}` holds skills, and each is named after its folder", path.display(); "leave out `--name`")
        );
        // Earlier releases took a skills folder for one module.
        for (name, _) in
            tracked.iter().filter(|(name, known)| known.as_os_str() == form.as_str() && **name != form)
        {
            self.stop_tracking(operator, name)?;
        }
        let mut reports = Vec::new();
        for skill in skills {
            let form = format!("{form}{skill}/");
            let name = skill_name(&store.tracked()?, &store.active()?.set, &skill, &form);
            reports.extend(self.adopt(operator, &name, &form, reason)?);
        }
        if !tracked.contains_key(&form) {
            store.write()?.track(Actor::Operator, &form, Some(&form))?;
        }
        Ok(reports)
    }

    /// Puts what is at the place `form` in force under `name`, and watches it. None if that is in force already.
    fn adopt(&self, operator: Operator, name: &str, form: &str, reason: &str) -> Result<Option<Report>> {
        let (store, place) = (self.engine.store(operator), Place::new(&self.workspace, form.as_ref()));
        let known = store.tracked()?.remove(name);
        let other = known.as_ref().filter(|other| other.as_os_str() != form);
        if let Some(other) = other.filter(|other| Place::new(&self.workspace, other).path.exists()) {
            bail!(
                refusal!("`{name}` is the name of `{}`", other.display(); "give `{form}` another with `--name`")
            );
        }
        let candidate = self.workshop.candidate(&place.path, Some(name))?;
        // An active text that has no place is handed to every session, so a kill must not leave it without one.
        let is_new = known.is_none() || other.is_some();
        if is_new {
            store.write()?.track(Actor::Operator, name, Some(form))?;
        }
        let report = self.put_in_force(operator, &candidate, reason);
        if is_new && report.is_err() {
            store.write()?.track(Actor::Operator, name, other.and_then(|other| other.to_str()))?;
        }
        let report = report?;
        self.start_afresh(form, &place).map(|()| report)
    }

    /// The operator has answered for all that is at the place, so no session's stop will undo any of it.
    fn start_afresh(&self, form: &str, place: &Place) -> Result<()> {
        let (store, root) = (self.engine.folder(), real_path(&self.workspace));
        let roster = Roster::read(store)?;
        let mut ledger = Ledger::open(store)?;
        ledger.observer(store, &roster, &root, &[]).take_as_it_is(form)?;
        ledger.save_and_tidy()?;
        mark_delivered(store, place, roster.active.number)
    }

    /// Acts on the modules that are `given`, by path or by name, or else on all.
    pub fn settle_tracked(
        &self,
        operator: Operator,
        action: Action,
        given: &[PathBuf],
        reason: Option<&str>,
    ) -> Result<Vec<Report>> {
        let (store, mut reports) = (self.engine.store(operator), Vec::new());
        let chosen = chosen(self.tracked()?, given)?;
        for TrackedModule { watch: Watch { name, form, place, active }, state, .. } in &chosen {
            // An agent's unfinished edit is accepted only by name, never along with the operator's own changes.
            let is_changed = matches!(state, State::Changed | State::New)
                || (*state == State::Editing && !given.is_empty());
            match (action, active) {
                (Action::Stop, _) => {
                    let tracked = store.tracked()?;
                    let folder =
                        skills_folders(&tracked).find(|folder| form.starts_with(*folder) && *folder != form);
                    if let Some(folder) = folder {
                        bail!(
                            refusal!("`{name}` is in the tracked skills folder `{folder}`"; "stop tracking that folder")
                        );
                    }
                    self.stop_tracking(operator, name)?;
                }
                (Action::Accept, _) if is_changed => {
                    reports.extend(self.adopt(
                        operator,
                        name,
                        form,
                        reason.unwrap_or("accepted by `sprag track`"),
                    )?);
                }
                (Action::Propose, _) if is_changed => {
                    if !store.tracked()?.contains_key(name) {
                        store.write()?.track(Actor::Operator, name, Some(form))?;
                    }
                    reports
                        .push(self.propose(&self.workshop.candidate(&place.path, Some(name))?, &[])?.report);
                }
                (Action::Restore, Some(module)) if *state != State::Admitted => {
                    let admitted = place.admitted(store, module)?;
                    let now = place.read(&admitted);
                    store.write()?.put_back(Actor::Operator, name, &now.encode()?)?;
                    place.restore(&now, &admitted)?;
                    self.start_afresh(form, place)?;
                }
                _ => {}
            }
        }
        Ok(reports)
    }

    /// An active text without a place is handed to every session. The host already reads this one from its
    /// file, so it leaves the active set.
    fn stop_tracking(&self, operator: Operator, name: &str) -> Result<()> {
        let store = self.engine.store(operator);
        if store.active()?.set.get(name).is_some_and(|module| module.kind() == sprag_model::Kind::Text) {
            self.engine.retire(operator, name, "it is no longer tracked, and its files stay as they are")?;
        }
        // A skills folder also has an entry for each skill that was proposed in it and is not in force.
        for (other, form) in store.tracked()? {
            let is_left =
                is_skills_folder(name) && form.starts_with(name) && store.active()?.set.get(&other).is_none();
            if other == name || is_left {
                store.write()?.track(Actor::Operator, &other, None)?;
            }
        }
        Ok(())
    }

    /// None if this version is in force already.
    pub(super) fn put_in_force(
        &self,
        operator: Operator,
        candidate: &Candidate,
        reason: &str,
    ) -> Result<Option<Report>> {
        match self.engine.promote(operator, candidate, reason, false) {
            Err(sprag_engine::Error::AlreadyActive(_)) => Ok(None),
            report => Ok(Some(report.inspect(|_| self.keep_runtime())?)),
        }
    }
}

/// A skills folder stands for itself and for each skill in it.
fn chosen(mut all: Vec<TrackedModule>, given: &[PathBuf]) -> Result<Vec<TrackedModule>> {
    let means = |given: &Path, module: &TrackedModule| {
        let place = &module.watch.place.path;
        let is_it = |path: PathBuf| *place == path || place.join(Files::SKILL) == path;
        given == Path::new(&module.name)
            || std::path::absolute(given).is_ok_and(|path| is_it(real_path(&path)))
    };
    if let Some(unknown) = given.iter().find(|given| !all.iter().any(|module| means(given, module))) {
        bail!(refusal!("`{}` is not tracked", unknown.display(); "`sprag track` lists what is"));
    }
    let is_given =
        |module: &TrackedModule| given.is_empty() || given.iter().any(|given| means(given, module));
    let folders = all.iter().filter(|module| module.state == State::Folder && is_given(module));
    let folders: Vec<_> = folders.map(|module| module.path.clone()).collect();
    all.retain(|module| is_given(module) || folders.iter().any(|folder| module.path.starts_with(folder)));
    Ok(all)
}
