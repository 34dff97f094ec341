//! One rule's answer to a call, where earlier versions of it still judge beneath the active one.

use std::sync::Arc;

use sprag_gate::{Hit, strictest};
use sprag_model::{Authority, Blocked, HostError, Level, Stop, Verdict};

use super::{Member, Panel, Question};
use crate::{Redaction, Scene};

impl Panel {
    /// At most one hit that blocks the call or is unknown, after the objection on which the call insisted,
    /// if it did.
    pub(super) fn ask(
        &self,
        rule: &Member,
        scene: &dyn Scene,
        call: u32,
        blocked: &Arc<Blocked>,
    ) -> Result<Vec<Hit>, HostError> {
        let tool = scene.recording().call(call).tool();
        if !rule.module.versions().any(|version| version.manifest.wants_tool(tool)) {
            return Ok(Vec::new());
        }
        let ask = |version: Option<&Member>| {
            version.map_or(Ok(None), |it| self.ask_version(it, scene, call, blocked))
        };
        let top = ask(Some(rule))?;
        // The last firm version keeps what it blocked from becoming an objection. It blocks nothing by
        // itself, or an edit could never narrow a rule.
        let last_firm =
            ask(rule.last_firm.as_deref().filter(|_| top.as_ref().is_some_and(Hit::is_objection)))?;
        let mut floor = ask(rule.floor.as_deref())?;
        if let Some(floor) = &mut floor {
            floor.floor_only =
                top.as_ref().is_none_or(|top| !top.is_unknown() && top.level() < floor.level());
        }
        if top.is_none() && floor.is_none() {
            return Ok(Vec::new());
        }
        let answers: Vec<_> = [top, last_firm, floor].into_iter().flatten().collect();
        let insists = answers.iter().any(Hit::is_objection) && scene.insists(call, &rule.module)?;
        let mut hits = settled(answers, insists);
        hits.iter_mut().for_each(|hit| hit.rule.clone_from(&rule.module.name));
        Ok(hits)
    }

    fn ask_version(
        &self,
        version: &Member,
        scene: &dyn Scene,
        call: u32,
        blocked: &Arc<Blocked>,
    ) -> Result<Option<Hit>, HostError> {
        let live = if let Redaction::Live(live) = scene.redaction() { Some(live) } else { None };
        let (recording, module) = (live.map_or(scene.recording(), |live| &live.recording), &version.module);
        let recorded = recording.call(call);
        if !recorded.wakes(&module.manifest)? {
            return Ok(None);
        }
        let files = module.manifest.workspace.then(|| scene.files_at(call)).transpose()?;
        let question = Question { scene, call: Some(call), blocked, files };
        let ran = self.answer::<Verdict>(version, &question)?;
        if let Some(live) = live {
            live.answers.borrow_mut().insert(question.key(module.digest), ran.answer.clone());
        }
        let answer = match ran.answer {
            Ok(Verdict::Allow) => return Ok(None),
            Ok(Verdict::Ask(reason)) => Ok((Level::Ask, reason)),
            Ok(Verdict::Deny(reason)) => Ok((Level::Deny, reason)),
            Err(stop) => Err(stop),
        };
        Ok(Some(Hit {
            call,
            authority: if answer.as_ref().is_err_and(Stop::is_fault) {
                Authority::Firm
            } else {
                module.authority
            },
            answer,
            ran: recorded.ran(),
            succeeded: recorded.succeeded(),
            version: module.digest,
            ..Hit::default()
        }))
    }
}

/// What stands of the answers of a rule's versions, given newest first.
fn settled(answers: Vec<Hit>, insists: bool) -> Vec<Hit> {
    let (passed, standing): (Vec<_>, Vec<_>) =
        answers.into_iter().partition(|hit| insists && hit.is_objection());
    // An unknown answer might have been a firm denial, so only a firm denial outweighs it.
    let unknown = standing.iter().find(|hit| hit.is_unknown());
    let deciding = match strictest(&standing) {
        Some(hit) if hit.is_firm_denial() => Some(hit),
        milder => unknown.or(milder),
    };
    // Insisting on an objection achieves nothing where a firm version denies the call too.
    let passed = passed.into_iter().take(usize::from(!deciding.is_some_and(Hit::is_firm_denial)));
    let insisted = passed.map(|hit| Hit { insisted: true, ..hit });
    insisted.chain(deciding.cloned()).collect()
}
