//! One side of a comparison: a set of modules, as a runner meets it.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::Path;

use sprag_model::{Artifact, Bytes, Digest, Hasher, HostError, Kind, Module};
use sprag_store::{ActiveSet, Actor, Change, Store};

use crate::{Candidate, Engine, Panel, Result};

pub(crate) struct Arm {
    /// Equal for equal sets.
    pub key: Digest,
    pub panel: Panel,
    set: ActiveSet,
    texts: Vec<Text>,
    /// The files of a store in which the set is active. Each run gets a copy, so hooks inside it judge
    /// by this set and record nothing in the corpus.
    store: BTreeMap<String, Bytes>,
}

pub(super) struct Text {
    module: Module,
    /// The path of its main file among `files`.
    entry: String,
    files: BTreeMap<String, Bytes>,
}

impl Text {
    /// One file lies at the top under its own name, unless that is taken. A skill, or any other
    /// folder, lies in a folder of the module's name.
    fn of(module: &Module, artifact: &Artifact, others: &[Self]) -> Self {
        let package = artifact.package();
        let is_skill =
            package.entry.eq_ignore_ascii_case("SKILL.md") && !module.name.eq_ignore_ascii_case("SKILL");
        let is_taken = others.iter().any(|other| other.files.contains_key(&package.entry));
        let in_folder = package.files.len() > 1 || is_skill || is_taken;
        let place = |path: &str| if in_folder { format!("{}/{path}", module.name) } else { path.to_owned() };
        let files = package.files.iter().map(|(path, content)| (place(path), content.clone())).collect();
        Self { module: module.clone(), entry: place(&package.entry), files }
    }

    /// A runner may name it as a module or by the path of its main file.
    pub fn is_among(&self, loaded: &[String]) -> bool {
        loaded.iter().any(|name| *name == self.module.name || Path::new(name).ends_with(&self.entry))
    }
}

impl Arm {
    /// The names of the rules that `other` lacks, or has in another version.
    pub(super) fn rules_beyond(&self, other: &Self) -> Vec<&String> {
        let is_new = |module: &&Module| module.kind() == Kind::Rule && !other.set.modules.contains(module);
        self.set.modules.iter().filter(is_new).map(|module| &module.name).collect()
    }

    pub(super) fn reads_files(&self, module: &str) -> bool {
        self.set.get(module).is_some_and(|module| module.manifest.workspace)
    }

    pub(super) fn texts_beyond(&self, other: &Self) -> impl Iterator<Item = &Text> {
        self.texts.iter().filter(|text| !other.set.modules.contains(&text.module))
    }

    pub(super) fn lay_out(&self, texts: &Path, store: &Path) -> io::Result<()> {
        fs::create_dir(texts)?;
        let texts =
            self.texts.iter().flat_map(|text| &text.files).map(|(path, content)| (texts.join(path), content));
        texts.chain(self.store.iter().map(|(path, content)| (store.join(path), content))).try_for_each(
            |(path, content)| {
                path.parent().map_or(Ok(()), fs::create_dir_all)?;
                fs::write(path, content)
            },
        )
    }
}

impl Engine {
    /// `set`, joined by the candidate if there is one.
    pub(crate) fn arm(&self, set: &ActiveSet, candidate: Option<&Candidate>) -> Result<Arm> {
        let (mut panel, mut set) = (self.panel(&set.modules), set.clone());
        if let Some(candidate) = candidate {
            (panel, set) = (candidate.joining(&panel), set.with(candidate.module.clone()));
        }
        let folder = super::runner::run_folder().map_err(HostError::other)?;
        let scratch = Store::create(folder.path(), &self.store.project()?)?;
        // The arm's store starts no runs of its own, and its one generation comes from this store, not from a bundle.
        let is_copied = |key: &String| !["agent", "runner", "signed_only"].contains(&key.as_str());
        for (key, value) in self.store.settings()?.into_iter().filter(|(key, _)| is_copied(key)) {
            scratch.write()?.configure(&key, value)?;
        }
        // An agent finds a tracked text at its place, so its hooks must not hand it the text as well.
        if self.settings()?.weighing.uses_agent() {
            for (name, path) in self.store.tracked()? {
                if self.store.kind_of(&name)?.is_none_or(|kind| kind == Kind::Text) {
                    scratch.write()?.track(Actor::Operator, &name, path.to_str())?;
                }
            }
        }
        let (mut writing, mut key, mut texts) = (scratch.write()?, Hasher::new("sprag arm"), Vec::new());
        for module in &set.modules {
            let artifact = match candidate.filter(|candidate| candidate.module == *module) {
                Some(candidate) => candidate.artifact.clone(),
                None => self.store.artifact(module.digest)?,
            };
            key.part(&module.name).part(writing.put_pinned(artifact.bytes())?.0);
            if module.kind() == Kind::Text {
                texts.push(Text::of(module, &artifact, &texts));
            }
        }
        writing.activate(set.clone(), None)?;
        writing.commit(Actor::Operator, Change::Init { project: self.store.project()? })?;
        drop(scratch);
        let read = |entry: io::Result<fs::DirEntry>| {
            let entry = entry?;
            Ok((entry.file_name().to_string_lossy().into_owned(), fs::read(entry.path())?.into()))
        };
        let store =
            fs::read_dir(&folder).and_then(|files| files.map(read).collect()).map_err(HostError::other)?;
        Ok(Arm { key: key.finish(), panel, set, texts, store })
    }
}
