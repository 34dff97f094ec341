//! The episodes and calls that a search starts from: the running episode, examples and a sample of the corpus.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use sprag_files::InMemory;
use sprag_gate::Policy;
use sprag_model::{Digest, Episode, Hasher, HostError, Kind, Label, Mark, Module, Package};
use sprag_store::StoredEpisode;

use super::input::{Input, Step};
use super::vary::{self, words::Words};
use crate::admit::examples::scene_of;
use crate::judge::scene::StoredScene;
use crate::judge::sweep::Visit;
use crate::{Engine, Panel, Result, Scene};

const MOST_EXAMPLES: usize = 16;
/// How many of the calls that wake a rule are taken from an example, or from the running episode.
const MOST_CALLS: usize = 3;

/// An input as it was recorded or written.
#[derive(Clone)]
pub(super) struct Origin {
    /// None for a made-up call.
    pub episode: Option<String>,
    /// Whether the actor may not see it.
    pub held_out: bool,
    /// Whether a label or a mark says that it should get through.
    pub approved: bool,
    pub input: Input,
}

impl Origin {
    /// For a rule, `call` is the one to judge.
    pub fn of(name: &str, scene: &dyn Scene, call: Option<u32>) -> Result<Self, HostError> {
        let files = call.map_or_else(|| Ok(scene.final_files()), |call| scene.files_at(call).map(Some))?;
        let mut input = Input::of(scene.recording().unpack()?, files)?;
        if let Some(call) = call {
            let is_judged = |step: &Arc<Step>| step.call().is_some() && step.number == Some(call + 1);
            let mut steps =
                input.steps[..input.steps.iter().position(is_judged).map_or(0, |at| at + 1)].to_vec();
            steps.last_mut().into_iter().for_each(|judged| Arc::make_mut(judged).result = None);
            input = input.with_steps(steps)?;
        }
        Ok(Self { episode: Some(name.to_owned()), held_out: false, approved: false, input })
    }

    /// The episode itself for a checker, and for a rule the last few calls that wake it.
    pub fn all_of(name: &str, scene: &dyn Scene, module: &Module) -> Result<Vec<Self>, HostError> {
        if module.kind() != Kind::Rule {
            return Ok(vec![Self::of(name, scene, None)?]);
        }
        let recording = scene.recording();
        let woken = (0..recording.calls())
            .rev()
            .filter(|&call| recording.call(call).wakes(&module.manifest) == Ok(true));
        woken.take(MOST_CALLS).map(|call| Self::of(name, scene, Some(call))).collect()
    }

    /// An example that is badly written is left out. Running the examples reports it.
    pub fn examples(package: &Package, module: &Module) -> Result<Vec<Self>, HostError> {
        let file = package.files.get(Package::EXAMPLES);
        let episodes = file.and_then(|file| sprag_import::read_episodes(file, "example").ok());
        let mut origins = Vec::new();
        for episode in episodes.iter().flatten().take(MOST_EXAMPLES) {
            if let Ok(scene) = scene_of(episode, module.kind(), package) {
                origins.extend(Self::all_of(&episode.name, &scene, module)?);
            }
        }
        Ok(origins)
    }

    pub fn made_up(rule: &Module, words: &Words) -> Result<Vec<Self>, HostError> {
        let episode = Episode { root: Some("/workspace".into()), ..Episode::default() };
        let empty = Input::of(episode, Some(Arc::new(InMemory(BTreeMap::new()))))?;
        let origin = |(tool, input): (String, _)| {
            let input = empty.with_steps([Step::made_up(&tool, input, None)])?;
            Ok(Self { episode: None, held_out: false, approved: false, input })
        };
        vary::made_up(&rule.manifest, words).into_iter().map(origin).collect()
    }
}

/// What the module made of a stored episode or call.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    /// Stopped, though a label or a mark says that it should get through.
    FalseAlarm,
    Accepted,
    Stopped,
    Abstained,
}

impl Class {
    fn most(self, kind: Kind) -> usize {
        match (self, kind) {
            (Self::FalseAlarm, _) => 32,
            (Self::Accepted, Kind::Rule) | (Self::Stopped, Kind::Checker) => 6,
            (Self::Accepted | Self::Stopped, _) => 12,
            (Self::Abstained, _) => 2,
        }
    }
}

/// An episode, or one call of it, that may be taken.
struct Offer {
    class: Class,
    /// Offers with the same group are alike: one task's episodes, or one tool's calls with the same reason.
    group: Digest,
    episode: StoredEpisode,
    call: Option<u32>,
}

fn offers(visit: &Visit, module: &Module, policy: &Policy) -> Result<Vec<Offer>> {
    let episode = visit.episode;
    let worked = episode.annotations.label == Some(Label::Pass);
    let offer = |class, [first, second]: [&str; 2], call| {
        let group = Hasher::new("sprag witness").part(first).part(second).finish();
        Offer { class, group, episode: episode.clone(), call }
    };
    if let Some(finding) = visit.active.finding(&module.name) {
        let class = match finding.recorded_score() {
            None => Class::Abstained,
            score if policy.passes(score) => Class::Accepted,
            _ if worked => Class::FalseAlarm,
            _ => Class::Stopped,
        };
        let alike = if class == Class::FalseAlarm { &episode.name } else { episode.task_or_name() };
        return Ok(vec![offer(class, [alike, ""], None)]);
    }
    if !visit.outline.tools().any(|(tool, _)| module.manifest.wants_tool(tool)) {
        return Ok(Vec::new());
    }
    let (recording, mut offers) = (visit.scene.open()?.recording(), Vec::new());
    for hit in visit.active.hits.iter().filter(|hit| hit.rule == module.name) {
        let call = recording.call(hit.call);
        let is_good =
            episode.annotations.marks.get(&hit.call).map_or(hit.ran && worked, |&mark| mark == Mark::Good);
        let reason = hit.answer.as_ref().map_or("", |(_, reason)| reason);
        offers.push(match is_good {
            true => offer(Class::FalseAlarm, [call.tool(), call.input().unwrap_or_default()], Some(hit.call)),
            false => offer(Class::Stopped, [call.tool(), reason], Some(hit.call)),
        });
    }
    let mut tools = BTreeSet::new();
    for at in (0..recording.calls()).rev().filter(|&at| !visit.active.hits.iter().any(|hit| hit.call == at)) {
        let tool = recording.call(at).tool();
        if module.kind() == Kind::Rule && module.manifest.wants_tool(tool) && tools.insert(tool) {
            offers.push(offer(Class::Accepted, [tool, ""], Some(at)));
        }
    }
    Ok(offers)
}

/// The offers that are kept. They are the first by their digests, so the order of arrival makes no difference.
#[derive(Default)]
struct Sample(BTreeMap<Class, BTreeMap<Digest, Vec<Offer>>>);

impl Sample {
    const OF_ONE_GROUP: usize = 4;

    fn add(&mut self, offer: Offer, kind: Kind) {
        let (most, groups) = (offer.class.most(kind), self.0.entry(offer.class).or_default());
        let group = groups.entry(offer.group).or_default();
        group.push(offer);
        group.sort_by(|a, b| {
            (a.episode.digest, &a.episode.name, a.call).cmp(&(b.episode.digest, &b.episode.name, b.call))
        });
        group.truncate(Self::OF_ONE_GROUP);
        if groups.len() > most {
            groups.pop_last();
        }
    }

    /// Within a class, one of each group comes before a second of any.
    fn taken(&self, kind: Kind) -> impl Iterator<Item = &Offer> {
        self.0.iter().flat_map(move |(class, groups)| {
            let round = move |at| groups.values().filter_map(move |group| group.get(at));
            (0..Self::OF_ONE_GROUP).flat_map(round).take(class.most(kind))
        })
    }
}

impl Engine {
    /// A varied sample of the corpus, chosen by what `module` made of each episode in `panel`.
    pub(super) fn stored_origins(
        &self,
        module: &Module,
        panel: &Panel,
        policy: &Policy,
    ) -> Result<Vec<Origin>> {
        let (kind, mut sample) = (module.kind(), Sample::default());
        let gather = |offers: Vec<Offer>| offers.into_iter().for_each(|offer| sample.add(offer, kind));
        self.sweep(panel, None, |visit| offers(&visit, module, policy), gather)?;
        let (visibility, blobs) = (self.visibility()?, self.store.blobs());
        let origin = |Offer { class, episode, call, .. }: &Offer| {
            let origin = Origin::of(&episode.name, &StoredScene::open(&self.store, episode, &blobs)?, *call)?;
            Ok(Origin {
                held_out: !visibility.sees(episode),
                approved: *class == Class::FalseAlarm,
                ..origin
            })
        };
        sample.taken(kind).map(origin).collect()
    }
}
