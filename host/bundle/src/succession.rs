//! Whether a bundle may follow what a store has had.

use sprag_store::{ActiveSet, Store};

use crate::{Error, Head, Record, Result};

pub(crate) struct Followed {
    /// None for a store that has never had anything in force. It follows the first project that it pulls.
    project: Option<String>,
    /// The newest generation that it has had of the bundle's project, by that project's count.
    newest: Option<(u64, ActiveSet)>,
}

impl Followed {
    pub fn of(store: &Store, record: &Record) -> Result<Self> {
        let (active, mut pulls) = (store.active()?, Vec::new());
        for (logged, made) in store.activations()? {
            if let Some(pulled) = logged.entry.pulled() {
                pulls.push((pulled.project.clone(), pulled.source_generation, made.set));
            }
        }
        let own = (active.number > 1).then(|| store.project()).transpose()?;
        let project = pulls.last().map(|(project, ..)| project.clone()).or(own);
        // The store that exported a bundle has had all its own generations.
        let exported_here =
            record.head.seq <= Head::of(store)?.seq && store.entry(record.head.seq)?.hash == record.head.hash;
        let pulled = pulls.into_iter().rfind(|(project, ..)| *project == record.project);
        let newest = if exported_here {
            Some((active.number, active.set))
        } else {
            pulled.map(|(_, number, set)| (number, set))
        };
        Ok(Self { project, newest })
    }

    /// False if the store has had this generation already. `named` is the project that the operator asks for.
    pub fn is_advanced_by(&self, record: &Record, named: Option<&str>) -> Result<bool> {
        if let Some(ours) =
            named.or(self.project.as_deref()).filter(|ours| !ours.eq_ignore_ascii_case(&record.project))
        {
            return Err(Error::OtherProject { ours: ours.to_owned(), theirs: record.project.clone() });
        }
        match (record.generation, &self.newest) {
            (offered, &Some((seen, _))) if offered < seen => Err(Error::Older { offered, seen }),
            (offered, Some((seen, set))) if offered == *seen && *set != record.set => {
                Err(Error::Forked(offered))
            }
            (offered, Some((seen, _))) if offered == *seen => {
                Ok(self.project.as_ref().is_some_and(|ours| *ours != record.project))
            }
            _ => Ok(true),
        }
    }
}
