//! The search for witnesses, and the changes that `sprag test --mutants` reports.

mod checkers;
mod gate;
mod mutants;
mod rules;

use std::num::NonZero;
use std::sync::Arc;

use serde_json::{Value, json};
use sprag_engine::witness::Search;
use sprag_engine::{Candidate, Engine, Scene, Threads};
use sprag_model::Loader;
use sprag_native::WithNative;
use sprag_sandbox::{Limits, Options, Sandbox, THREAD_STACK_BYTES};
use sprag_store::{Actor, Store};
use sprag_toolchain::{Source, Toolchain};

use crate::support::{Project, SPRAG, cache};

/// Paths, each with its text.
type Files<'a> = &'a [(&'a str, &'a str)];

/// A project in which one module is in force, and is then edited.
struct Edited {
    project: Project,
    file: &'static str,
}

impl Edited {
    /// No task is held out.
    fn new(file: &'static str, source: &str) -> Self {
        let project = Project::new();
        for setting in [["holdout", "0"], ["native_checkers", "true"]] {
            project.run(&[&["config", "set"], &setting[..]].concat()).exits(0);
        }
        project.write(file, source).run(&["promote", file, "--reason", "mine"]).exits(0);
        Self { project, file }
    }

    /// Imports episodes, each given as its name, its label and the files that it left.
    fn with_workspaces(self, episodes: &[(&str, Option<&str>, Files)]) -> Self {
        let episode = |&(name, label, files): &(&str, Option<&str>, Files)| {
            files
                .iter()
                .for_each(|(path, text)| _ = self.project.write(&format!("after/{name}/{path}"), text));
            json!({"name": name, "label": label, "workspace": format!("after/{name}"), "events": [{"type": "user", "text": name}]})
        };
        self.project.import(episodes.iter().map(episode).collect::<Vec<_>>());
        self
    }

    fn with_episodes(self, episodes: impl IntoIterator<Item = Value>) -> Self {
        self.project.import(episodes);
        self
    }

    fn search(&self, source: &str) -> Search {
        self.search_with(source, 2, None)
    }

    fn search_with(&self, source: &str, threads: usize, running: Option<(&str, &dyn Scene)>) -> Search {
        let options = Options {
            cache: cache().join("native"),
            compiler: SPRAG.into(),
            pool: Some(threads),
            limits: Limits::default(),
        };
        let loader: Arc<dyn Loader> =
            Arc::new(WithNative::new(Arc::new(Sandbox::new(options).unwrap()), true));
        let source = Source::read(&self.project.write(self.file, source).path(self.file)).unwrap();
        let artifact = Toolchain::new(&cache().join("rust")).build(&source).unwrap();
        let new = Candidate::load(&loader, &source.name, artifact, true).unwrap();
        assert_eq!(new.fault, None);
        let threads = Threads { count: NonZero::new(threads).unwrap(), stack_bytes: THREAD_STACK_BYTES };
        let store = Store::open(&self.project.store()).unwrap();
        let engine = Engine::new(store, loader, threads, Actor::Proposer, Arc::new(|_| {}));
        engine
            .search_witnesses(engine.active().unwrap().set.get(&source.name).unwrap(), &new, running)
            .unwrap()
    }

    /// The line of the first witness.
    #[track_caller]
    fn witness(&self, source: &str) -> String {
        let search = self.search(source);
        search.witnesses.first().unwrap_or_else(|| panic!("{search:?}")).to_string()
    }

    #[track_caller]
    fn is_no_weaker(&self, source: &str) {
        let search = self.search(source);
        assert!(search.witnesses.is_empty() && search.conclusive, "{search:?}");
    }
}
