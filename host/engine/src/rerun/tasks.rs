//! Which episodes fresh runs of a text are spent on: those in which the text can matter.

use sprag_gate::{Baseline, Case, Cause};
use sprag_model::{Digest, Episode, Event, Package};
use sprag_store::{ActiveSet, StoredEpisode};

use super::agent::{Repeatable, Suites};
use crate::admit::weigh::digest_of;
use crate::judge::sweep::Visit;
use crate::{Candidate, Engine, Panel, Result, Scene};

/// How many live sessions are repeated for one text, newest first: those that went well, and the others. With
/// a steady agent they fit the default `max_runs`.
const MOST_SESSIONS: [usize; 2] = [20, 8];
const SKILL: &str = "SKILL.md";

/// An episode that a text must keep, or may gain on.
pub(crate) struct TextTask {
    pub episode: StoredEpisode,
    pub case: Case,
    pub standing: Baseline,
    pub digest: Digest,
}

/// The part of a skill by which an agent decides whether to load the rest.
fn front_matter(package: &Package) -> Option<String> {
    let text = String::from_utf8_lossy(package.entry_source()).replace("\r\n", "\n");
    Some(text.trim_start_matches('\u{feff}').strip_prefix("---\n")?.split_once("\n---")?.0.to_owned())
}

/// Whether a call names the skill's folder or asks a host's skill tool for it, or the user invoked it.
fn loads(episode: &Episode, skill: &str) -> bool {
    episode.events.iter().any(|event| match event {
        Event::Call(call) => {
            let input = call.input.to_string();
            input.contains(&format!("{skill}/"))
                || (call.tool.to_lowercase().contains("skill") && input.contains(skill))
        }
        Event::User(message) => {
            ['/', '$'].iter().any(|sign| message.text.contains(&format!("{sign}{skill}")))
        }
        _ => false,
    })
}

impl Engine {
    /// A recording says nothing about text. It says only which tasks there are to keep, and to gain.
    pub(crate) fn text_tasks(
        &self,
        candidate: &Candidate,
        (active, panel): (&ActiveSet, &Panel),
        fixes: &[StoredEpisode],
        repeatable: &Repeatable,
    ) -> Result<Vec<TextTask>> {
        let (policy, earned) = (self.settings()?.policy, self.earned(&active.modules)?);
        let (skill, mut found) = (self.loaded_on_demand(candidate, active)?, Vec::new());
        let is_claimed = |episode: &StoredEpisode| fixes.iter().any(|fix| fix.id == episode.id);
        let visit = |Visit { episode, scene, active, .. }: Visit| {
            let Some(suites) = repeatable.get(&episode.name) else { return Ok(None) };
            let standing = suites.added_to(Baseline::of(&episode.annotations, active));
            let is_earned = earned.get(episode.task_or_name()).is_some_and(|task| task.is_fix());
            let protected = standing.protected(&policy) || is_earned;
            if !(protected || is_claimed(episode) || standing.failing(&policy)) {
                return Ok(None);
            }
            let is_loaded = match &skill {
                Some(skill) => loads(&scene.open()?.recording().unpack()?, skill),
                None => true,
            };
            let case = Case::plain(Cause::NotRerun, standing.label, protected);
            let digest = digest_of(&episode.name, active, active);
            Ok(Some((TextTask { episode: episode.clone(), case, standing, digest }, is_loaded, is_earned)))
        };
        self.sweep(panel, None, visit, |task| found.extend(task))?;
        // A session that left the suites unchecked has mostly only read, so it gives way to one that is known to fail.
        let is_unchecked = |task: &TextTask| repeatable.get(&task.episode.name) == Some(Suites::Unknown);
        found.sort_by_key(|(task, ..)| (is_unchecked(task), std::cmp::Reverse(task.episode.id)));

        // Where no recording shows the skill being loaded, the agent may get it in a way that leaves no trace.
        // A session that edited the skill names it in any case, and so does not show that.
        let mut editors = Vec::from_iter(candidate.origin.episode.clone());
        for (seq, _) in self.store.proposals(&candidate.module.name)? {
            editors
                .extend(self.store.entry(seq)?.entry.weighed().and_then(|weighed| weighed.episode.clone()));
        }
        let shows_loading =
            found.iter().any(|(task, is_loaded, _)| *is_loaded && !editors.contains(&task.episode.name));
        let mut room = if matches!(repeatable, Repeatable::All) { [usize::MAX; 2] } else { MOST_SESSIONS };
        let mut tasks = Vec::new();
        for (mut task, is_loaded, is_earned) in found {
            let room = &mut room[usize::from(!task.case.protected)];
            if is_claimed(&task.episode) || is_earned || ((is_loaded || !shows_loading) && *room > 0) {
                *room = room.saturating_sub(1);
                tasks.push(task);
            } else if !is_loaded && shows_loading {
                task.case.cause = Cause::Same;
                tasks.push(task);
            }
        }
        Ok(tasks)
    }

    /// The folder name of a skill whose edit can matter only where the skill was loaded. A new skill, or a new
    /// description, can be loaded anywhere.
    fn loaded_on_demand(&self, candidate: &Candidate, active: &ActiveSet) -> Result<Option<String>> {
        let (name, new) = (&candidate.module.name, candidate.artifact.package());
        let Some(old) = active.get(name).filter(|_| new.entry.eq_ignore_ascii_case(SKILL)) else {
            return Ok(None);
        };
        let place = self.store.tracked()?.remove(name).filter(|place| !place.ends_with(SKILL));
        let folder = place.and_then(|place| Some(place.file_name()?.to_str()?.to_owned()));
        let is_alike = front_matter(self.store.artifact(old.digest)?.package()) == front_matter(new);
        Ok(is_alike.then(|| folder.unwrap_or_else(|| name.clone())))
    }
}
