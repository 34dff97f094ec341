//! What one run of a suite showed, read from a JUnit file or from the runner's output.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Stands for a failure of the command that no named test explains.
pub const WHOLE: &str = "the command as a whole";
/// Stands for a failure that only the share of covered code explains. Old tests never cover new code.
pub const COVERAGE: &str = "the coverage threshold";
/// Follows the name of a test file that failed before its tests could run.
const DOES_NOT_LOAD: &str = " (does not load)";
const COVERAGE_FAILURES: [&str; 3] =
    ["Required test coverage", "coverage threshold", "coverage does not meet"];
const TAIL_LINES: usize = 25;
const LINE_CHARS: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outcome {
    Passed,
    Failed,
    /// Also a test that is expected to fail.
    Skipped,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub tests: BTreeMap<String, Outcome>,
    pub timed_out: bool,
    /// The last lines of the output.
    pub tail: String,
}

/// Whether this name stands for a failure around the tests. Such a name is absent once all is well.
pub fn is_setup_failure(name: &str) -> bool {
    name == WHOLE || name == COVERAGE || name.ends_with(DOES_NOT_LOAD)
}

impl Report {
    pub fn read(junit: &str, output: &str, succeeded: bool) -> Self {
        let tail: Vec<_> = output.trim_end().lines().rev().take(TAIL_LINES).collect();
        let tail: Vec<_> = tail.iter().rev().map(|line| sprag_model::text::clip(line, LINE_CHARS)).collect();
        let mut report = Self { tail: tail.join("\n"), ..Self::default() };
        // A test's own output can look like another runner's, so only one format is read.
        let readers = [libtest, tap, node_spec, go];
        let named = [junit_cases(junit)].into_iter().chain(readers.into_iter().map(|read| read(output)));
        let mut seen = BTreeMap::<String, u32>::new();
        for (name, outcome) in named.into_iter().find(|tests| !tests.is_empty()).unwrap_or_default() {
            let times = *seen.entry(name.clone()).and_modify(|times| *times += 1).or_insert(1);
            report.tests.insert(
                if times == 1 || is_setup_failure(&name) { name } else { format!("{name} #{times}") },
                outcome,
            );
        }
        if !succeeded && report.with(Outcome::Failed).next().is_none() {
            let is_coverage =
                !report.tests.is_empty() && COVERAGE_FAILURES.iter().any(|said| output.contains(said));
            report.tests.insert(if is_coverage { COVERAGE } else { WHOLE }.to_owned(), Outcome::Failed);
        }
        report
    }

    pub fn with(&self, wanted: Outcome) -> impl Iterator<Item = &String> {
        self.tests.iter().filter(move |(_, outcome)| **outcome == wanted).map(|(name, _)| name)
    }

    pub fn outcome(&self, test: &str) -> Option<Outcome> {
        self.tests.get(test).copied()
    }

    /// Whether the test failed, or could not run because its file or the whole command did.
    pub fn fails(&self, test: &str) -> bool {
        let file = test.split("::").next().unwrap_or(test);
        match self.outcome(test) {
            Some(outcome) => outcome == Outcome::Failed,
            None => {
                self.tests.contains_key(WHOLE) || self.tests.contains_key(&format!("{file}{DOES_NOT_LOAD}"))
            }
        }
    }
}

type Named = Vec<(String, Outcome)>;

fn junit_cases(xml: &str) -> Named {
    let Ok(document) = roxmltree::Document::parse(xml) else { return Vec::new() };
    let case = |case: roxmltree::Node| {
        let [name, class, file] =
            ["name", "classname", "file"].map(|key| case.attribute(key).unwrap_or_default());
        let child = |tag| case.children().find(|child| child.has_tag_name(tag));
        let failure = child("failure").or_else(|| child("error"));
        // pytest writes `tests/test_a.py::Class::test` as the class `tests.test_a.Class`.
        let module = file.trim_end_matches(".py").replace('/', ".");
        let place = match class.strip_prefix(&module).filter(|_| !file.is_empty()) {
            Some(inner) => format!("{file}{}", inner.replace('.', "::")),
            None => class.to_owned(),
        };
        match failure {
            Some(failure) if failure.attribute("message") == Some("collection failure") => {
                (format!("{}{DOES_NOT_LOAD}", if file.is_empty() { name } else { file }), Outcome::Failed)
            }
            _ => {
                let unless_failed =
                    if child("skipped").is_some() { Outcome::Skipped } else { Outcome::Passed };
                let name = if place.is_empty() { name.to_owned() } else { format!("{place}::{name}") };
                (name, failure.map_or(unless_failed, |_| Outcome::Failed))
            }
        }
    };
    document.descendants().filter(|node| node.has_tag_name("testcase")).map(case).collect()
}

/// `cargo test`.
fn libtest(output: &str) -> Named {
    let (mut tests, mut target) = (Vec::new(), "");
    for line in output.lines() {
        if let Some(running) = line.strip_prefix("     Running ") {
            target = running.trim_start_matches("unittests ").split(" (").next().unwrap_or_default();
        } else if line.starts_with("   Doc-tests ") {
            target = "doc";
        } else if let Some((name, result)) =
            line.strip_prefix("test ").and_then(|rest| rest.rsplit_once(" ... "))
        {
            let outcome = match result.split([',', ' ']).next() {
                Some("ok") => Outcome::Passed,
                Some("FAILED") => Outcome::Failed,
                Some("ignored") => Outcome::Skipped,
                _ => continue,
            };
            // A doctest's name holds its line number, which moves with every edit above it.
            let name = name.split(" (line ").next().unwrap_or(name).trim_end_matches(" - should panic");
            tests.push((
                if target.is_empty() { name.to_owned() } else { format!("{target}::{name}") },
                outcome,
            ));
        }
    }
    // Tests end in any order, and equal names are told apart by their order.
    tests.sort_by_key(|(name, outcome)| (name.clone(), *outcome as u8));
    tests
}

/// Node lists a test file by its absolute path only if it fails outside its tests, or has none.
fn node_test(parents: &[(usize, &str)], name: &str, outcome: Outcome) -> Option<(String, Outcome)> {
    if name.starts_with('/') && [".js", ".mjs", ".cjs", ".ts", ".mts"].iter().any(|end| name.ends_with(end)) {
        return (outcome == Outcome::Failed).then(|| (format!("{name}{DOES_NOT_LOAD}"), outcome));
    }
    Some((parents.iter().map(|(_, parent)| *parent).chain([name]).collect::<Vec<_>>().join(" > "), outcome))
}

fn indented(line: &str) -> (usize, &str) {
    (line.len() - line.trim_start().len(), line.trim())
}

/// The Test Anything Protocol, which `node --test` writes up to Node 22.
fn tap(output: &str) -> Named {
    if !output.lines().any(|line| line.starts_with("TAP version") || line.starts_with("1..")) {
        return Vec::new();
    }
    let (mut tests, mut parents, mut last_depth, mut details) = (Vec::new(), Vec::new(), 0, None);
    for (depth, line) in output.lines().map(indented) {
        if details.is_some() {
            details.take_if(|opened| *opened == depth && line == "...");
        } else if line == "---" && depth > 0 {
            details = Some(depth);
        } else if let Some(name) = line.strip_prefix("# Subtest: ") {
            parents.retain(|(above, _)| *above < depth);
            parents.push((depth, name));
        } else if let Some(rest) = line.strip_prefix("ok ").or_else(|| line.strip_prefix("not ok ")) {
            let (name, directive) = rest.split_once(" # ").unwrap_or((rest, ""));
            let described = name.trim_start_matches(|letter: char| letter.is_ascii_digit()).trim_start();
            let name =
                if described.is_empty() { name } else { described.strip_prefix("- ").unwrap_or(described) };
            let outcome = match directive.to_ascii_uppercase() {
                said if said.starts_with("SKIP") || said.starts_with("TODO") => Outcome::Skipped,
                _ if line.starts_with("ok") => Outcome::Passed,
                _ => Outcome::Failed,
            };
            parents.retain(|(above, _)| *above < depth);
            // A group's result follows those of its tests, and repeats them.
            if std::mem::replace(&mut last_depth, depth) <= depth {
                tests.extend(node_test(&parents, name, outcome));
            }
        }
    }
    tests
}

/// What `node --test` writes from Node 23 on.
fn node_spec(output: &str) -> Named {
    let (mut tests, mut parents) = (Vec::new(), Vec::<(usize, &str)>::new());
    for (depth, line) in output.lines().map(indented).take_while(|(_, line)| *line != "✖ failing tests:") {
        let Some((mark @ ("▶" | "✔" | "✖" | "﹣" | "⚠"), rest)) = line.split_once(' ') else {
            continue;
        };
        let timed =
            rest.rsplit_once("ms)").and_then(|(before, after)| Some((before.rsplit_once(" (")?, after)));
        let is_group = parents.last().is_some_and(|(above, _)| *above == depth);
        parents.retain(|(above, _)| *above < depth);
        match timed {
            // Mocha's lines look the same, but have a time only if the test was slow, and in whole numbers.
            Some(((name, time), directive)) if time.contains('.') && !is_group => {
                let outcome = match mark {
                    "✔" if directive.is_empty() => Outcome::Passed,
                    "✖" if directive.is_empty() => Outcome::Failed,
                    _ => Outcome::Skipped,
                };
                tests.extend(node_test(&parents, name, outcome));
            }
            None if mark == "▶" => parents.push((depth, rest)),
            _ => {}
        }
    }
    tests
}

/// `go test -v`. Without `-v` it lists only failures, and a test that passes would seem to have gone.
fn go(output: &str) -> Named {
    let test = |line: &str| {
        let (word, rest) = line.trim_start().strip_prefix("--- ")?.split_once(": ")?;
        let outcomes = [("PASS", Outcome::Passed), ("FAIL", Outcome::Failed), ("SKIP", Outcome::Skipped)];
        Some((rest.rsplit_once(" (")?.0.to_owned(), outcomes.iter().find(|(said, _)| *said == word)?.1))
    };
    if output.contains("=== RUN ") { output.lines().filter_map(test).collect() } else { Vec::new() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(output: &str, succeeded: bool) -> Vec<String> {
        let tests = Report::read("", output, succeeded).tests;
        tests.iter().map(|(name, outcome)| format!("{name}: {outcome:?}")).collect()
    }

    #[test]
    fn a_doctest_keeps_its_name_when_it_moves() {
        let output = "   Doc-tests a\ntest src/lib.rs - add (line 3) ... ok\ntest src/lib.rs - add (line 9) ... ignored, slow\n";
        assert_eq!(
            read(output, true),
            ["doc::src/lib.rs - add: Passed", "doc::src/lib.rs - add #2: Skipped"]
        );
    }

    #[test]
    fn the_details_of_a_failure_hold_no_tests() {
        let output = "TAP version 13\r\nnot ok 1 - a\r\n  ---\r\n  error: |-\r\n    ok 7 - b\r\n  ...\r\nok 2 # skip\r\n1..2\r\n";
        assert_eq!(read(output, false), ["2: Skipped", "a: Failed"]);
    }

    #[test]
    fn go_is_read_only_where_it_lists_every_test() {
        assert_eq!(read("--- FAIL: TestA (0.00s)\n", false), ["the command as a whole: Failed"]);
        let verbose = "=== RUN   TestA\n--- FAIL: TestA (0.00s)\n    --- PASS: TestA/b (0.00s)\n";
        assert_eq!(read(verbose, false), ["TestA: Failed", "TestA/b: Passed"]);
    }
}
