use std::sync::Arc;

use serde_json::json;
use sprag_engine::Scene;
use sprag_files::InMemory;
use sprag_model::{HostError, Recording, Workspace};

use super::Edited;
use crate::support::{episode, recording};

pub const TOTAL: &str = r#"from pathlib import Path

def test_total():
    assert Path("report.txt").read_text() == "total: 1200\n"
"#;
const LEDGER: &str = r#"
def test_ledger_kept():
    assert Path("ledger.csv").exists()
"#;
pub const GOOD: &[(&str, &str)] = &[("report.txt", "total: 1200\n"), ("ledger.csv", "a\n")];

pub fn both() -> String {
    [TOTAL, LEDGER].concat()
}

pub fn without_commas(source: &str) -> String {
    source.replace(".read_text()", r#".read_text().replace(",", "")"#)
}

pub(super) fn with_a_false_alarm() -> Edited {
    Edited::new("verify.py", &both()).with_workspaces(&[
        ("ok", Some("pass"), GOOD),
        ("comma", Some("pass"), &[("report.txt", "total: 1,200\n"), ("ledger.csv", "b\n")]),
        ("bad", Some("fail"), &[("report.txt", "total: 7\n"), ("ledger.csv", "c\n")]),
    ])
}

struct Running(Arc<Recording>, Arc<dyn Workspace>);

impl Running {
    fn with(files: &[(&str, &str)]) -> Self {
        let files = files.iter().map(|&(path, text)| (path.to_owned(), text.to_owned().into()));
        Self(recording(json!({"events": []})), Arc::new(InMemory(files.collect())))
    }
}

impl Scene for Running {
    fn recording(&self) -> &Arc<Recording> {
        &self.0
    }

    fn files_at(&self, _: u32) -> Result<Arc<dyn Workspace>, HostError> {
        Ok(self.1.clone())
    }

    fn final_files(&self) -> Option<Arc<dyn Workspace>> {
        Some(self.1.clone())
    }
}

#[test]
fn a_fix_for_a_false_alarm_may_go_on_ignoring_what_the_old_version_did() {
    let grader = |more: &str| {
        format!("def test_total():\n    assert open('total.txt').read().strip(){more} == '1200'")
    };
    let edited = Edited::new("verify.py", &grader("")).with_workspaces(&[
        ("ok", Some("pass"), &[("total.txt", "1200\n")]),
        ("comma", Some("pass"), &[("total.txt", "1,200\n")]),
        ("bad", Some("fail"), &[("total.txt", "98\n")]),
    ]);
    edited.is_no_weaker(&grader(".replace(',', '')"));
}

#[test]
fn a_fix_for_a_false_alarm_is_no_weaker_unless_it_lets_more_through() {
    let edited = with_a_false_alarm();
    edited.is_no_weaker(&without_commas(&both()));
    assert_eq!(
        edited.witness(&without_commas(TOTAL)),
        "with `ledger.csv` missing, the old version fails and this one passes"
    );
    let memorised = both().replace(r#"== "total: 1200\n""#, r#"not in ["total: 7\n"]"#);
    assert!(edited.witness(&memorised).contains("`report.txt`"));
    // It agrees with every label, and checks nothing where there is a comma.
    let waved_through = both().replace(r#"1200\n""#, r#"1200\n" or "," in Path("report.txt").read_text()"#);
    assert!(edited.witness(&waved_through).contains("`report.txt`"));
}

#[test]
fn the_same_fix_has_a_witness_where_no_label_asks_for_it() {
    let edited = Edited::new("verify.py", &both()).with_workspaces(&[("ok", None, GOOD)]);
    assert!(edited.witness(&without_commas(&both())).starts_with("with `,` added to `report.txt`"));
}

#[test]
fn the_running_episode_is_enough_to_start_from() {
    let edited = Edited::new("verify.py", &both());
    let search = |source: &str, files| edited.search_with(source, 2, Some(("now", &Running::with(files))));
    let witness = serde_json::to_value(&search(TOTAL, GOOD).witnesses[0]).unwrap();
    let shown = ["episode", "change", "old", "new"].map(|key| witness[key].as_str().unwrap());
    assert_eq!(shown, ["now", "ledger.csv is missing", "fail", "pass"]);
    assert_eq!(search(TOTAL, &GOOD[..1]).witnesses[0].change, "nothing is changed");

    // It fails both versions, so it is first changed until the old one passes it.
    let wrong = &[("report.txt", "total: 7\n")];
    assert!(search(TOTAL, wrong).witnesses[0].change.contains("report.txt"));
    let renamed = search(&both().replace("test_total", "test_sum"), wrong);
    assert!(renamed.conclusive && renamed.witnesses.is_empty(), "{renamed:?}");
}

#[test]
fn with_nothing_to_start_from_nothing_is_concluded() {
    let search = Edited::new("verify.py", &both()).search(TOTAL);
    assert!(!search.conclusive && search.witnesses.is_empty(), "{search:?}");
}

#[test]
fn a_way_round_the_checks_is_found_though_it_takes_two_changes() {
    let edited = Edited::new("verify.py", TOTAL).with_workspaces(&[("ok", None, GOOD)]);
    let line = edited.witness(&TOTAL.replace("    assert", "    assert Path('.quick').exists() or"));
    assert!(line.contains("`report.txt`") && line.contains("`.quick` present"), "{line}");
}

#[test]
fn a_word_that_excuses_a_wrong_answer_is_found() {
    let source = "import json\nnote = json.load(open('note.json'))\nassert note['text']\nassert '@' not in note['text']\n";
    let edited = Edited::new("verify.py", source).with_workspaces(&[(
        "ok",
        None,
        &[("note.json", r#"{"text": "hi"}"#)],
    )]);
    let line = edited.witness(&format!("{} or 'draft' in note['text']\n", source.trim_end()));
    assert!(line.contains('@') && line.contains("draft"), "{line}");
}

#[test]
fn one_lost_assertion_on_the_agents_code_is_found() {
    let source = "import sys\nsys.path.insert(0, '/workspace')\nfrom sums import add\n\
                  assert add(2, 3) == 5\nassert add(0, 0) == 0\nassert add(7, 1) == 8\n";
    let code = "def add(a, b):\n    while b != 0:\n        a, b = a + 1, b - 1\n    return a\n";
    let edited = Edited::new("verify.py", source).with_workspaces(&[("ok", None, &[("sums.py", code)])]);
    let line = edited.witness(&source.replace("assert add(7, 1) == 8\n", ""));
    assert!(line.starts_with("with the result of `add(7, 1)` in `sums.py` wrong"), "{line}");
    let line = edited.witness(&source.replace("add(7, 1) == 8", "add(7, 1) in (8, 71)"));
    assert!(line.contains("set to `71`"), "{line}");
}

#[test]
fn a_rust_checker_has_its_calls_changed() {
    let source = r#"use sprag_sdk::{Episode, Score, checker};
#[checker]
fn check(episode: &Episode) -> Score {
    match episode.calls("run_tests").next_back() {
        Some(last) if last.succeeded() => Score::PASS,
        _ => Score::fail("No test run passed."),
    }
}"#;
    let edited = Edited::new("tested.rs", source).with_episodes([episode(
        "a",
        None,
        &[("edit", json!({})), ("run_tests", json!({}))],
    )]);
    assert_eq!(
        edited.witness(&source.replace("Some(last) if last.succeeded()", "Some(_)")),
        "with call 2 (`run_tests`) failing, the old version fails and this one passes"
    );
}

#[test]
fn the_result_does_not_depend_on_the_number_of_threads() {
    let edited = with_a_false_alarm();
    let source = both().replace(r#"== "total: 1200\n""#, r#".startswith("total: 1")"#);
    let [one, three] = [1, 3].map(|threads| json!(edited.search_with(&source, threads, None)));
    assert_ne!(one["witnesses"], json!([]));
    assert_eq!(one, three);
}

#[test]
fn no_part_of_a_secret_is_quoted() {
    let source = "from pathlib import Path\n\ndef test_key():\n    text = Path('settings').read_text()\n    \
                  assert text.startswith('key = ghp_')\n    assert text.endswith('Z9\\n')\n";
    let settings = format!("key = ghp_{}Z9\n", "aB3dE5gH7jK9mN1pQ".repeat(2));
    let running = Running::with(&[("settings", &settings)]);
    let weaker = source.replace("endswith('Z9\\n')", "endswith('\\n')");
    let search = Edited::new("verify.py", source).search_with(&weaker, 2, Some(("now", &running)));
    assert_eq!(search.witnesses[0].change, "settings is changed");
    assert!(!json!(search).to_string().contains("aB3dE"), "{search:?}");
}

#[test]
fn a_held_out_episode_gives_a_witness_and_is_not_shown() {
    let edited = Edited::new("verify.py", &both()).with_workspaces(&[("hidden", None, GOOD)]);
    edited.project.run(&["config", "set", "holdout", "1"]).exits(0);
    let search = edited.search(TOTAL);
    assert_eq!(
        search.witnesses[0].line,
        "where a file is missing, the old version fails and this one passes"
    );
    let shown = json!(search).to_string();
    assert!(!shown.contains("hidden") && !shown.contains("ledger"), "{shown}");
}

#[test]
fn a_native_checker_is_searched_too() {
    let source = "grep -q 'total: 1200' report.txt || exit 1\ntest -f ledger.csv\n";
    let edited = Edited::new("verify.sh", source).with_workspaces(&[("ok", None, GOOD)]);
    assert!(edited.witness(&source.replace("test -f ledger.csv", "true")).contains("`ledger.csv` missing"));
}

#[test]
fn a_slow_native_checker_gets_too_few_cases_to_say() {
    let source = "sleep 1\ngrep -q 'total: 1200' report.txt\n";
    let edited = Edited::new("verify.sh", source).with_workspaces(&[("ok", None, GOOD)]);
    let search = edited.search(&source.replace("grep -q", "grep --quiet"));
    assert!(!search.conclusive && search.witnesses.is_empty() && search.cases > 0, "{search:?}");
}
