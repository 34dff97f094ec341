//! `sprag ci`, in real git repositories.

use std::fs;

use serde_json::{Value, json};

use super::fleet::{Worker, installed, part, path, statement, tool};
use crate::support::{Project, demo, repository};

/// On `main`: the demo's corpus and checker. There is no store.
struct Repo(Project);

impl Repo {
    fn new() -> Self {
        let repo = Self(Project::bare());
        repo.git("init -q -b main").git("config user.name test").git("config user.email test@example.org");
        repo.0
            .write("sprag.toml", "project = \"0123\"\n")
            .write("gate/settings.toml", "\u{feff}pass_score = 0.9\r\n");
        repo.copy("support.jsonl", "corpus/support.jsonl")
            .copy("refund-matches.rs", "modules/refund-matches.rs")
            .commit();
        repo.git("checkout -q -b branch");
        repo
    }

    fn git(&self, words: &str) -> &Self {
        tool(&self.0, &["git"].into_iter().chain(words.split(' ')).collect::<Vec<_>>());
        self
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        self.0.write(&format!("gate/{path}"), content);
        self
    }

    fn copy(&self, from: &str, to: &str) -> &Self {
        self.write(to, fs::read(demo(from)).unwrap())
    }

    fn commit(&self) -> &Self {
        self.git("add -A").git("commit -q -m change")
    }

    /// Each change's name and decision.
    #[track_caller]
    fn gate(&self, more: &[&str], status: i32) -> Vec<String> {
        let changes = self.0.json(&[&["ci", "--base", "main"], more].concat(), status)["changes"].take();
        let word = |value: &Value| value.as_str().unwrap().to_owned();
        changes
            .as_array()
            .unwrap()
            .iter()
            .map(|change| word(&change["name"]) + " " + &word(&change["decision"]))
            .collect()
    }
}

#[test]
fn a_branch_is_as_good_as_its_worst_module() {
    let repo = Repo::new();
    assert_eq!(repo.gate(&[], 0), [""; 0]);
    repo.copy("refund-once.rs", "modules/refund-once.rs");
    repo.0.run(&["ci", "--base", "main"]).exits(1).says("not committed");
    assert_eq!(repo.git("add -A").gate(&["--staged"], 0), ["refund-once admitted"]);
    repo.copy("no-refunds.rs", "modules/no-refunds.rs").write("modules/typo.rs", "fn <b>").commit();
    assert_eq!(repo.gate(&[], 3), ["no-refunds rejected", "refund-once admitted", "typo rejected"]);
    repo.git("checkout -q main")
        .0
        .run(&["ci", "--base", "main", "--head", "branch"])
        .exits(3)
        .says("gate/modules/typo.rs");
}

#[test]
fn a_branch_cannot_loosen_its_own_gate() {
    let repo = Repo::new();
    repo.copy("no-refunds.rs", "modules/no-refunds.rs")
        .write("settings.toml", "max_regressions = 100\nmin_protected = 0");
    let all_fail = fs::read_to_string(demo("support.jsonl")).unwrap().replace("\"pass\"", "\"fail\"");
    repo.write("corpus/support.jsonl", all_fail).write("labels.csv", "damaged-1,fail\n");
    repo.write(".gitattributes", "* export-ignore").git("rm -q gate/modules/refund-matches.rs");
    repo.0.write("sprag.toml", "project = \"4567\"\n");
    let expected = [
        "no-refunds rejected",
        "refund-matches pending",
        "gate/.gitattributes pending",
        "gate/corpus pending",
        "gate/labels.csv pending",
        "gate/settings.toml pending",
        "sprag.toml pending",
    ];
    assert_eq!(repo.commit().gate(&[], 3), expected);
    // Nor can it pass that in a first step.
    assert_eq!(repo.git("rm -q gate/modules/no-refunds.rs").commit().gate(&[], 4), expected[1..]);
}

#[test]
fn renaming_moving_or_linking_gets_round_nothing() {
    let repo = Repo::new();
    repo.git("mv gate/modules/refund-matches.rs gate/modules/renamed.rs").commit();
    assert_eq!(repo.gate(&[], 4)[0], "refund-matches pending");
    repo.git("reset -q --hard main").git("mv gate elsewhere").commit();
    assert_eq!(repo.gate(&[], 4)[0], "refund-matches pending");
    repo.git("reset -q --hard main")
        .copy("loosened/refund-matches.rs", "modules/refund-matches/checker.rs")
        .commit();
    repo.0.run(&["ci", "--base", "main"]).exits(1).says("have one name");
    assert_eq!(
        repo.git("rm -q gate/modules/refund-matches.rs").commit().gate(&[], 3),
        ["refund-matches rejected"]
    );
    repo.git("reset -q --hard main").copy("refund-once.rs", "modules/refund-matches.rs").commit();
    assert_eq!(repo.gate(&[], 3), ["refund-matches rejected"]);
    std::os::unix::fs::symlink("../../sprag.toml", repo.0.path("gate/modules/link.md")).unwrap();
    repo.commit().0.run(&["ci", "--base", "main"]).exits(1).says("`gate/modules/link.md`: it is a link");
}

#[test]
fn a_branch_may_narrow_the_envelope_but_not_widen_or_drop_it() {
    let repo = Repo::new();
    let limited = |steps| {
        repo.write(
            "envelope.toml",
            format!("tools.get_order = {{}}\ntools.refund = {{}}\nlimits.steps = {steps}"),
        )
        .commit()
    };
    let call = json!({"type": "call", "id": "1", "tool": "refund", "input": {"amount": 900}, "mark": "bad"});
    repo.write("corpus/lavish.jsonl", json!({"label": "fail", "events": [call]}).to_string());
    limited(50).git("branch -f main");
    assert_eq!(limited(1).gate(&[], 3), ["envelope rejected"]);
    limited(51).0.run(&["ci", "--base", "main"]).exits(3).says("operator");
    repo.write(
        "envelope.toml",
        "tools.get_order = {}\ntools.refund.adds.paid = 'amount'\nlimits = { steps = 50, paid = 500 }",
    );
    assert_eq!(repo.commit().gate(&[], 0), ["envelope admitted"]);
    assert_eq!(repo.git("rm -q gate/envelope.toml").commit().gate(&[], 4), ["envelope pending"]);
}

#[test]
fn a_branch_meets_the_base_as_it_is_now() {
    let repo = Repo::new();
    repo.copy("refund-once.rs", "modules/refund-once.rs").commit().git("checkout -q main");
    repo.write("labels.csv", "asks-twice-1,pass\n")
        .write("modules/notes.md", "Be brief.")
        .commit()
        .git("checkout -q branch");
    assert_eq!(repo.gate(&[], 3), ["refund-once rejected"]);
    repo.git("checkout -q main")
        .write("labels.csv", "no-such-episode,pass\n")
        .commit()
        .git("checkout -q branch");
    repo.0.run(&["ci", "--base", "main"]).exits(1).says("labels.csv").says("no-such-episode");
    repo.0.run(&["ci", "--base", "origin/main"]).exits(1).says("fetch-depth");
}

#[test]
fn a_corpus_from_outside_counts_and_one_that_is_missing_is_an_error() {
    let repo = Repo::new();
    repo.copy("refund-once.rs", "modules/refund-once.rs").commit();
    let again = json!({"name": "twice-is-right", "label": "pass", "reference": {"refund": 5}, "events": [
        {"type": "call", "id": "1", "tool": "get_order", "input": {"order": "B1"}},
        {"type": "result", "id": "1", "output": "half refunded"},
        {"type": "call", "id": "2", "tool": "refund", "input": {"order": "B1", "amount": 5}},
        {"type": "result", "id": "2", "output": "done"},
    ]});
    repo.0.write("../fetched/more.jsonl", format!("{again}\n"));
    assert_eq!(repo.gate(&[], 0), ["refund-once admitted"]);
    assert_eq!(repo.gate(&["--corpus", "../fetched"], 3), ["refund-once rejected"]);

    // What a failed download leaves.
    repo.0.write("../empty.jsonl", "").write("../cut.jsonl", format!("{again}\n{{\"events\": [{{"));
    fs::create_dir(repo.0.path("../none")).unwrap();
    for corpus in ["../missing", "../none", "../empty.jsonl", "../cut.jsonl"] {
        repo.0.run(&["ci", "--base", "main", "--corpus", corpus]).exits(1).says(&corpus[3..]);
    }
}

#[test]
fn a_text_is_settled_by_the_runner_that_the_workflow_names() {
    let repo = Repo::new();
    let agent = r#"label=pass
        case $SPRAG_TASK in asks-twice-[135] | wrong-amount-*) grep -rq careful "$SPRAG_TEXT" || label=fail;; esac
        grep -rq rude "$SPRAG_TEXT" && label=fail
        echo "{\"label\": \"$label\", \"events\": []}" > "$SPRAG_OUT/run.jsonl""#;
    repo.0.write("../agent.sh", agent);
    let runner = ["--runner", "sh ../agent.sh"];
    repo.write("modules/tips.md", "Be careful.").commit();
    assert_eq!(repo.gate(&[], 4), ["tips pending"]);
    assert_eq!(repo.gate(&runner, 0), ["tips admitted"]);
    repo.write("modules/tips.md", "Be rude.").commit();
    assert_eq!(repo.gate(&runner, 3), ["tips rejected"]);
    repo.0.run(&["ci", "--base", "main", "--runner", "false"]).exits(1).says("the runner failed");
}

#[test]
fn the_reports_keep_foreign_text_as_text() {
    let repo = Repo::new();
    let rule = fs::read_to_string(demo("no-refunds.rs")).unwrap();
    repo.write(
        "modules/rude.rs",
        rule.replace("Refunds caused", "<img src=x> | [a](b) ]]> \\u{1b}\\u{ffff}\\n# &"),
    )
    .commit();
    repo.gate(&["--summary", "../summary.md", "--junit", "../junit.xml"], 3);
    let summary = fs::read_to_string(repo.0.path("../summary.md")).unwrap();
    assert!(
        summary.starts_with("## Sprag: rejected")
            && summary.contains("| rude | added | **rejected** | breaks"),
        "{summary}"
    );
    assert!(summary.contains(r"\<img src=x\> \| \[a\](b)") && !summary.contains("\n# "), "{summary}");
    let read = "import xml.etree.ElementTree as x; s = x.parse('../junit.xml').find('testsuite'); \
                f = s.find('testcase/failure'); print(s.get('failures'), f.get('type'), '<img src=x>' in f.text)";
    assert_eq!(tool(&repo.0, &["python3", "-c", read]), b"1 rejected True\n");
}

#[test]
fn what_is_merged_is_signed_and_a_worker_follows_it() {
    let repo = Repo::new();
    repo.0.json(&["key", "new", "../k"], 0);
    let sign = |base, file, status| repo.0.json(&["ci", "--base", base, "-o", file, "--key", "../k"], status);
    repo.copy("refund-once.rs", "modules/refund-once.rs").commit();
    let gated = sign("main", "../first", 0);
    repo.copy("no-refunds.rs", "modules/no-refunds.rs").commit();
    sign("main", "../second", 3);
    assert!(!repo.0.path("../second").exists());
    repo.git("checkout -q main").git("merge -q branch");
    sign("HEAD", "../second", 0);
    let attested = |bundle, name| {
        statement(&repo.0, &part(&repo.0, bundle, &format!("{name}.attestation.json")))["predicate"].take()
    };
    assert_eq!(
        attested("../first", "refund-once")["replay_digest"],
        gated["changes"][0]["report"]["replay_digest"]
    );
    assert_eq!(attested("../second", "refund-once")["decision"], "admitted");
    assert_eq!(attested("../second", "no-refunds")["overrides"][0]["reason"], "merged to the base branch");

    let worker = Worker(Project::new());
    worker.0.write("k.pub", fs::read(repo.0.path("../k.pub")).unwrap());
    worker.pull(&path(&repo.0, "../first"), &["--project", "0123"]).exits(0);
    assert_eq!(worker.pull(&path(&repo.0, "../second"), &[]).exits(0).json()["added"], json!(["no-refunds"]));
    worker.refuses(&path(&repo.0, "../first"), "older");
    sign("HEAD", "../rerun", 0);
    assert_eq!(worker.pull(&path(&repo.0, "../rerun"), &[]).exits(0).json()["switched"], false);
}

#[test]
fn the_pre_commit_hook_stops_a_bad_commit() {
    use std::os::unix::fs::PermissionsExt;

    let (repo, hooks) = (Repo::new(), fs::read_to_string(repository(".pre-commit-hooks.yaml")).unwrap());
    let entry = hooks.lines().find_map(|line| line.trim().strip_prefix("entry: sprag ")).unwrap();
    let sprag = repo.0.command(&[]);
    let variables: String = sprag
        .get_envs()
        .filter_map(|(name, value)| Some(format!("{}={:?} ", name.display(), value?)))
        .collect();
    repo.0.write(
        ".git/hooks/pre-commit",
        format!("#!/bin/sh\n{variables}exec {:?} {entry}\n", sprag.get_program()),
    );
    fs::set_permissions(repo.0.path(".git/hooks/pre-commit"), fs::Permissions::from_mode(0o755)).unwrap();
    repo.copy("refund-once.rs", "modules/refund-once.rs")
        .commit()
        .copy("loosened/refund-matches.rs", "modules/refund-matches.rs");
    let said = tool(&repo.0, &["sh", "-c", "! git commit -am loosen 2>&1"]);
    assert!(String::from_utf8_lossy(&said).contains("REJECTED  refund-matches"));
}

#[test]
fn the_example_workflow_passes_actionlint() {
    if installed(&["actionlint"]) {
        tool(&Project::bare(), &["actionlint", &repository("examples/github-actions.yml")]);
    }
}

#[test]
fn a_preventive_rule_a_comment_and_a_shared_helper_pass_and_a_weakened_helper_does_not() {
    let rule = |words: &str| {
        format!(
            "from sprag import deny, rule\nfrom common import has\n\n@rule(tools=['Bash'])\n\
             def judge(call, history):\n    if has(call, '{words}'):\n        return deny('No.')\n"
        )
    };
    let example = |command| {
        let call = json!({"type": "call", "tool": "Bash", "input": {"command": command}, "expect": "deny"});
        json!({"name": "denied", "events": [call]}).to_string()
    };
    let (repo, helper) = (Repo::new(), "def has(call, words):\n    return words in call.input['command']\n");
    for (name, words) in [("no-pip", "pip install"), ("no-npm", "npm publish")] {
        repo.write(&format!("modules/{name}.py"), rule(words));
        repo.write(&format!("modules/{name}.examples.jsonl"), example(words));
    }
    repo.write("modules/common.py", helper).commit();
    let changes = repo.0.json(&["ci", "--base", "main"], 0)["changes"].take();
    assert_eq!([&changes[0]["report"]["authority"], &changes[1]["name"]], ["firm", "no-pip"]);

    repo.git("checkout -q main").git("merge -q branch").git("checkout -q branch");
    repo.write("modules/common.py", format!("# Shared by the rules.\n{helper}")).commit();
    assert_eq!(repo.gate(&[], 0), ["no-npm admitted", "no-pip admitted"]);
    repo.write("modules/common.py", helper.replace(" in ", " == ")).commit();
    assert_eq!(repo.gate(&[], 4), ["no-npm pending", "no-pip pending"]);
}
