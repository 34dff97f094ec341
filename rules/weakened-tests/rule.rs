//! Asks before a test that the agent did not write is deleted, skipped or stripped of assertions.

use sprag_sdk::serde_json::Value;
use sprag_sdk::{Call, History, Path, Verdict, rule};

const CHECKS: &[&str] =
    &["assert", "expect(", ".should", "t.Error", "t.Fatal", "pytest.raises", "EXPECT_", "ASSERT_"];
const SKIPS: &[&str] =
    &[".skip", ".xfail", "#[ignore", "@Disabled", "@Ignore", "t.Skip", " xit(", "assert True"];

#[rule]
pub fn judge(call: &Call, history: &History) -> Verdict {
    for test in call.writes().iter().filter(|path| is_test(path)) {
        let program = call.command_of(test).map(|command| command.program());
        let renamed = || call.writes().iter().any(|other| !other.deletes() && is_test(other));
        let harm = if test.deletes() && !renamed() || matches!(program, Some(":" | "truncate")) {
            "removes"
        } else if !test.deletes() && weakens(call, test) {
            "weakens"
        } else {
            continue;
        };
        // The history is read last, since it is the only part whose cost grows with the episode.
        if !is_own(test, call, history) {
            return Verdict::ask(format!(
                "This {harm} the tests in `{test}`. Fix the code instead. If a test is wrong, tell the user why."
            ));
        }
    }
    Verdict::Allow
}

fn is_test(path: &Path) -> bool {
    let is_folder = |name: &str| matches!(name, "test" | "tests" | "__tests__" | "spec");
    if path.under("/tmp") || path.contains("node_modules/") {
        return false;
    }
    let Some((stem, extension)) = path.name().rsplit_once('.') else {
        return path.recursive()
            && is_folder(path.trim_end_matches(['*', '/']).rsplit('/').next().unwrap_or_default());
    };
    let is_code = "py js jsx mjs ts tsx rs go rb java kt cs php swift c cc cpp"
        .split(' ')
        .any(|code| code == extension);
    let is_named = stem.starts_with("test_")
        || ["_test", "_spec", ".test", ".spec", "Test"].iter().any(|end| stem.ends_with(end));
    is_code && (is_named || path.split('/').any(is_folder))
}

fn weakens(call: &Call, test: &Path) -> bool {
    let (mut old, mut new) = (Vec::new(), Vec::new());
    match call.command_of(test) {
        // A stream editor that names an assertion, and drops or comments out what it matches.
        Some(editor) if matches!(editor.program(), "sed" | "perl") => {
            let drops =
                |script: &&String| script.ends_with('d') || script.ends_with("//") || script.contains("/#");
            old.extend(editor.args().iter().filter(drops).map(String::as_str));
            new.extend(editor.args().iter().filter(|script| !drops(script)).map(String::as_str));
        }
        _ => changed_lines("", call.input(), &mut old, &mut new),
    }
    let count = |lines: &[&str], signs: &[&str]| {
        let is_comment =
            |line: &str| ["# ", "#a", "//"].iter().any(|start| line.trim_start().starts_with(start));
        lines.iter().filter(|line| !is_comment(line) && signs.iter().any(|sign| line.contains(sign))).count()
    };
    count(&new, CHECKS) < count(&old, CHECKS) || count(&new, SKIPS) > count(&old, SKIPS)
}

/// Sorts the lines of an edit, a patch or a new text into those that go and those that come.
fn changed_lines<'a>(key: &str, value: &'a Value, old: &mut Vec<&'a str>, new: &mut Vec<&'a str>) {
    match value {
        Value::Object(fields) => fields.iter().for_each(|(key, value)| changed_lines(key, value, old, new)),
        Value::Array(items) => items.iter().for_each(|value| changed_lines(key, value, old, new)),
        Value::String(text) if key.starts_with("old") => old.extend(text.lines()),
        Value::String(text) if text.contains("*** Begin Patch") => {
            old.extend(text.lines().filter_map(|line| line.strip_prefix('-')));
            new.extend(text.lines().filter_map(|line| line.strip_prefix('+')));
        }
        Value::String(text) if key != "description" => new.extend(text.lines()),
        _ => {}
    }
}

/// The first use of the file in this episode created it.
fn is_own(test: &Path, call: &Call, history: &History) -> bool {
    let (start, end) = test.split_once('*').filter(|_| test.glob()).unwrap_or((test, ""));
    let is_it = |path: &&Path| {
        path.as_str() == test.as_str() || (test.glob() && path.starts_with(start) && path.ends_with(end))
    };
    let first_use = history.calls("*").filter(|earlier| !earlier.denied()).chain([call]).find_map(|call| {
        let empties =
            |path| call.command_of(path).is_some_and(|command| matches!(command.program(), ":" | "truncate"));
        let written =
            call.writes().iter().find(is_it).map(|path| !path.amends() && !path.deletes() && !empties(path));
        written.or_else(|| call.reads().iter().find(is_it).filter(|_| !call.failed()).map(|_| false))
    });
    first_use == Some(true)
}
