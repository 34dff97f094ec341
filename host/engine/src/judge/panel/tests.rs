use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::json;
use sprag_files::InMemory;
use sprag_model::{
    Authority, Bytes, Fault, FaultKind, Fraction, LoadError, Manifest, Packed, Ran, Recording, Status,
    Verdict, View, Workspace,
};

use super::*;

type Reply<T> = Result<Ran<T>, HostError>;

type Answering<T> = Box<dyn Fn(&View) -> Reply<T> + Send + Sync>;

/// A guest made of closures.
struct Fake {
    judge: Answering<Verdict>,
    check: Answering<Score>,
}

impl Guest for Fake {
    fn describe(&self) -> Reply<Manifest> {
        unreachable!("a panel is given its manifests")
    }

    fn judge(&self, view: View, _: Option<Arc<dyn Workspace>>) -> Reply<Verdict> {
        (self.judge)(&view)
    }

    fn check(&self, view: View, _: Option<Arc<dyn Workspace>>) -> Reply<Score> {
        (self.check)(&view)
    }
}

struct Nothing;

impl Loader for Nothing {
    fn load(&self, _: Digest, _: Runtime, _: Arc<dyn Blobs>) -> Result<Arc<dyn Guest>, LoadError> {
        Err(LoadError::Refused("nothing loads".into()))
    }

    fn fingerprint(&self) -> Digest {
        Digest::default()
    }
}

impl Blobs for Nothing {
    fn get(&self, _: Digest) -> Result<Bytes, HostError> {
        Err(HostError::new("no blobs"))
    }
}

/// One successful call of each tool, and no workspace.
struct Calls(Arc<Recording>);

fn calls(tools: &[&str]) -> Calls {
    let events: Vec<_> = tools
        .iter()
        .flat_map(|tool| [json!({"type": "call", "tool": tool}), json!({"type": "result"})])
        .collect();
    Calls(Arc::new(Packed::of(&serde_json::from_value(json!({"events": events})).unwrap()).unwrap().into()))
}

impl Scene for Calls {
    fn recording(&self) -> &Arc<Recording> {
        &self.0
    }

    fn files_at(&self, _: u32) -> Result<Arc<dyn Workspace>, HostError> {
        Ok(Arc::new(InMemory(Default::default())))
    }

    fn final_files(&self) -> Option<Arc<dyn Workspace>> {
        None
    }
}

fn module(name: &str, manifest: Manifest) -> Module {
    Module::new(name, Digest::of(name), Runtime::Wasm, manifest)
}

impl Panel {
    fn empty() -> Self {
        Self::new(&[], Arc::new(Nothing), Arc::new(Nothing))
    }

    fn rule(&self, name: &str, judge: impl Fn(&View) -> Reply<Verdict> + Send + Sync + 'static) -> Self {
        let guest = Fake { judge: Box::new(judge), check: Box::new(|_| unreachable!("it is a rule")) };
        self.with(&module(name, Manifest::of(Kind::Rule)), Judge::Guest(Arc::new(guest)))
    }

    fn checker(
        &self,
        manifest: Manifest,
        check: impl Fn(&View) -> Reply<Score> + Send + Sync + 'static,
    ) -> Self {
        let guest = Fake { judge: Box::new(|_| unreachable!("it is a checker")), check: Box::new(check) };
        self.with(&module("checker", manifest), Judge::Guest(Arc::new(guest)))
    }
}

fn deny_if(condition: bool) -> Reply<Verdict> {
    Ok(Ok(if condition { Verdict::Deny("no".into()) } else { Verdict::Allow }).into())
}

fn tool(view: &View) -> &str {
    view.call(view.calls()).unwrap().tool()
}

fn score(value: Option<f64>) -> Ran<Score> {
    Ok(Score { value: value.and_then(Fraction::new), reason: String::new() }).into()
}

#[test]
fn reusing_a_prior_run_gives_what_a_full_run_does() {
    let tools = ["a", "b", "c"];
    let successes = |view: &View| {
        (0..view.calls()).filter(|&n| view.call(n).unwrap().status == Status::Succeeded).count()
    };
    let active = Panel::empty()
        .rule("parity", move |view| deny_if(tool(view) == "c" && successes(view) % 2 == 1))
        .checker(Manifest::of(Kind::Checker), |view| Ok(score(Some(f64::from(view.calls()) / 10.0))));
    for (name, denied) in ["new", "parity"].into_iter().flat_map(|name| tools.map(|tool| (name, tool))) {
        let proposed = active.rule(name, move |view| deny_if(tool(view) == denied && view.calls() > 0));
        for pattern in 0..3_usize.pow(5) {
            let scene = calls(&[1, 3, 9, 27, 81].map(|place| tools[pattern / place % 3]));
            let prior = Prior { run: &active.run(&scene).unwrap(), changed: name };
            assert_eq!(proposed.run_after(&scene, Some(prior)), proposed.run(&scene));
        }
    }
}

#[test]
fn a_checker_keeps_its_score_where_a_removal_cannot_be_judged() {
    let in_force = |check: fn(u32) -> Ran<Score>| {
        let panel = Panel::empty().rule("r", |_| deny_if(true));
        let panel = panel.checker(Manifest::of(Kind::Checker), move |view| Ok(check(view.calls())));
        panel.run(&calls(&["a"])).unwrap().score().map(Fraction::to_f64)
    };
    assert_eq!(in_force(|calls| score(Some(if calls == 0 { 1.0 } else { 0.2 }))), Some(1.0));
    assert_eq!(in_force(|calls| score((calls > 0).then_some(0.2))), Some(0.2));
    assert_eq!(
        in_force(|calls| Ran {
            read_workspace: calls > 0,
            ..score(Some(if calls == 0 { 1.0 } else { 0.2 }))
        }),
        Some(0.2)
    );
    assert_eq!(
        in_force(|calls| Ran {
            read_workspace: calls == 0,
            ..score(Some(if calls == 0 { 1.0 } else { 0.2 }))
        }),
        Some(0.2)
    );
    let faults_on_a_call = |calls| match calls {
        0 => score(Some(1.0)),
        _ => Err(Fault { kind: FaultKind::Trap, message: String::new() }.into()).into(),
    };
    assert_eq!(in_force(faults_on_a_call), Some(0.0));
}

#[test]
fn a_workspace_checker_abstains_where_there_is_no_workspace() {
    let manifest = Manifest { workspace: true, ..Manifest::of(Kind::Checker) };
    let panel = Panel::empty().checker(manifest, |_| Ok(score(Some(1.0))));
    assert_eq!(panel.run(&calls(&["a"])).unwrap().score(), None);
}

#[test]
fn a_host_error_is_tried_once_more_and_is_never_a_verdict() {
    let failing = |times| {
        let tries = AtomicU32::new(0);
        let judge = move |_: &View| {
            if tries.fetch_add(1, Ordering::Relaxed) < times {
                Err(HostError::new("slow"))
            } else {
                deny_if(false)
            }
        };
        Panel::empty().rule("r", judge).run(&calls(&["a"]))
    };
    assert_eq!(failing(1), Ok(Run::default()));
    assert_eq!(failing(2), Err(HostError::new("cannot run `r`: slow")));
}

#[test]
fn a_rule_is_loaded_only_when_a_call_wakes_it() {
    let manifest = Manifest { tools: vec!["b".into()], ..Manifest::of(Kind::Rule) };
    let panel = Panel::new(&[module("r", manifest)], Arc::new(Nothing), Arc::new(Nothing));
    assert_eq!(panel.run(&calls(&["a"])), Ok(Run::default()));
    assert_eq!(panel.run(&calls(&["b"])), Err(HostError::new("cannot load `r`: nothing loads")));
}

/// A rule `r` whose versions give these answers: the provisional top, the last firm one and the floor.
fn layered(answers: [&'static str; 3]) -> Panel {
    let [top, last_firm, floor] = answers.map(|answer| {
        let judge = move |_: &View| {
            Ok(Ran::from(match answer {
                "allow" => Ok(Verdict::Allow),
                "ask" => Ok(Verdict::Ask("sure?".into())),
                "deny" => Ok(Verdict::Deny("no".into())),
                "fault" => Err(Fault { kind: FaultKind::Trap, message: String::new() }.into()),
                _ => Err(Stop::Untimed),
            }))
        };
        Arc::into_inner(Panel::empty().rule("r", judge).members.remove(0)).unwrap()
    });
    let module = Module { authority: Authority::Provisional, ..top.module.clone() };
    let member = Member { module, last_firm: Some(last_firm.into()), floor: Some(floor.into()), ..top };
    Panel { members: vec![member.into()], ..Panel::empty() }
}

#[test]
fn the_stricter_of_a_rules_versions_holds_and_only_an_objection_yields() {
    let outcome = |panel: &Panel, insisted: bool| {
        let ruling = json!({
            "rule": "r", "version": Digest::of("r"), "verdict": "deny", "authority": "provisional", "insisted": insisted,
        });
        let episode = json!({"events": [{"type": "call", "tool": "a", "rulings": [ruling]}]});
        let scene = Calls(Arc::new(Packed::of(&serde_json::from_value(episode).unwrap()).unwrap().into()));
        let hits = panel.run(&scene).unwrap().hits;
        let word = |hit: &Hit| match hit.level() {
            _ if hit.is_unknown() => "unknown",
            _ if hit.floor_only => "floor",
            None => "insisted",
            Some(_) if hit.is_objection() => "objection",
            Some(level) => level.as_str(),
        };
        hits.iter().map(word).collect::<Vec<_>>().join(" ")
    };
    for (answers, first, repeated) in [
        (["deny", "allow", "allow"], "objection", "insisted"),
        (["deny", "deny", "allow"], "deny", "deny"),
        (["deny", "ask", "allow"], "objection", "insisted ask"),
        (["deny", "allow", "deny"], "deny", "deny"),
        (["deny", "allow", "unknown"], "unknown", "insisted unknown"),
        (["allow", "deny", "allow"], "", ""),
        (["allow", "allow", "deny"], "floor", "floor"),
        (["ask", "allow", "deny"], "floor", "floor"),
        (["ask", "allow", "allow"], "ask", "ask"),
        (["fault", "allow", "allow"], "deny", "deny"),
    ] {
        let panel = layered(answers);
        assert_eq!([false, true].map(|insisted| outcome(&panel, insisted)), [first, repeated], "{answers:?}");
    }
}

#[test]
fn the_key_tells_authority_and_the_versions_beneath_apart() {
    let (plain, other) = (module("r", Manifest::of(Kind::Rule)), module("other", Manifest::of(Kind::Rule)));
    let variants = [
        Module { authority: Authority::Provisional, ..plain.clone() },
        Module { floor: Some(other.clone().into()), ..plain.clone() },
        Module { last_firm: Some(other.into()), ..plain.clone() },
        plain,
    ];
    let keys = variants.map(|module| Panel::new(&[module], Arc::new(Nothing), Arc::new(Nothing)).key());
    assert_eq!(std::collections::BTreeSet::from(keys).len(), 4);
}
