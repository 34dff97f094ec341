//! What is going wrong, worked out afresh from the corpus and the runs under way.

use anyhow::{Context as _, Result};
use sprag_engine::Surveyed;
use sprag_gate::heal::{Cause, Course, Notice, Sign, State, Trouble, denials, gather, outcome};

use super::corrections;
use super::lease::Lease;
use crate::App;
use crate::refusal;

/// The notices, with the episodes that the actor may see.
pub fn find(app: &App) -> Result<Vec<Notice>> {
    let mut notices = unclaimed(app)?;
    for notice in notices.iter_mut().filter(|notice| Lease::is_held(app.engine.folder(), &notice.id)) {
        notice.state = State::Claimed;
    }
    Ok(notices)
}

/// The same as they would stand with no claim on any.
pub fn unclaimed(app: &App) -> Result<Vec<Notice>> {
    let (engine, store, corpus, mut signs) = (&app.engine, app.records()?, app.engine.corpus()?, Vec::new());
    let running = sprag_live::running(store.folder())?;
    let (courses, pass_score) = (store.courses()?, engine.settings()?.policy.pass_score);
    let withdrawn = store.unanswered_withdrawals()?;
    let visit = |Surveyed { episode, recording, run, .. }: Surveyed| {
        let mut found = outcome(recording, &episode.annotations, run, pass_score);
        if episode.hints > 0 {
            found.extend(corrections::signs(recording, run)?);
        }
        for ended in withdrawn.iter().filter(|ended| ended.episodes.contains(&episode.name)) {
            let objections = recording.objections()?.into_iter().filter(|it| it.version == ended.digest);
            found.push(Sign {
                cause: Cause { kind: Trouble::Withdrawn, subject: ended.name.clone() },
                calls: objections.map(|objection| objection.call + 1).collect(),
                message: format!("`{}@{}` {}", ended.name, ended.digest.short(), ended.record),
            });
        }
        // A run that has been resumed speaks for itself.
        if running.iter().all(|run| run.name != episode.name) {
            found.extend(denials(recording)?);
            found.extend(courses.get(&episode.id).into_iter().flat_map(Course::signs));
        }
        Ok(found.into_iter().map(|sign| (episode.name.clone(), Some(episode.id), sign)).collect::<Vec<_>>())
    };
    engine.survey(&engine.panel(&store.active()?.set.modules), &[], visit, |found| signs.extend(found))?;
    for run in running {
        if corpus.sees_run(&run.name)? {
            signs.extend(run.signs.into_iter().map(|sign| (run.name.clone(), None, sign)));
        }
    }
    Ok(gather(signs, &store.repairs()?))
}

pub fn named<'a>(notices: &'a [Notice], id: &str) -> Result<&'a Notice> {
    let found = notices.iter().find(|notice| notice.id.eq_ignore_ascii_case(id.trim()));
    found.with_context(|| refusal!("there is no notice `{id}`"; "`sprag notices` lists them"))
}
