//! Reads the names and outcomes of tests from what the common runners write.

use std::collections::BTreeMap;

use super::report::{DOES_NOT_LOAD, Outcome, is_setup_failure};

type Named = Vec<(String, Outcome)>;

/// A test's own output can look like another runner's, so only the first format that is found is read.
pub fn tests_in(junit: &str, output: &str) -> Named {
    let in_output = [libtest, unittest, tap, node_spec, go].into_iter().map(|read| read(output));
    [junit_cases(junit)].into_iter().chain(in_output).find(|tests| !tests.is_empty()).unwrap_or_default()
}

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

/// `python -m unittest -v`. What a test prints comes between its name and its result, so the failures are
/// taken from the list at the end.
fn unittest(output: &str) -> Named {
    // From `test_a (pkg.module.Class.test_a)`, in which Python 3.10 does not repeat the method.
    let name = |line: &str| {
        let (method, rest) = line.split_once(" (")?;
        let id = rest.split_once(')')?.0;
        let class = id.strip_suffix(&format!(".{method}")).unwrap_or(id);
        if class == "unittest.loader._FailedTest" {
            return Some(format!("{method}{DOES_NOT_LOAD}"));
        } else if method.starts_with("setUp") || method.starts_with("tearDown") {
            return Some(format!("{id}{DOES_NOT_LOAD}"));
        }
        let is_plain = |text: &str| {
            !text.is_empty() && text.chars().all(|letter| letter.is_alphanumeric() || "_.".contains(letter))
        };
        let (module, class) = class.rsplit_once('.').filter(|_| is_plain(method) && is_plain(class))?;
        Some(format!("{module}::{class}::{method}"))
    };
    if !output.contains("\nRan ") || !output.contains(" ... ") {
        return Vec::new();
    }
    let (mut tests, mut current) = (BTreeMap::new(), None);
    for line in output.lines() {
        if let Some(failed) = ["FAIL: ", "ERROR: "].iter().find_map(|word| name(line.strip_prefix(word)?)) {
            tests.insert(failed, Outcome::Failed);
        } else if let Some(begun) = name(line).filter(|begun| !is_setup_failure(begun)) {
            tests.entry(begun.clone()).or_insert(Outcome::Passed);
            current = Some(begun);
        }
        let result = line.rsplit(" ... ").next().unwrap_or(line);
        let is_skipped =
            ["skipped '", "skipped \"", "expected failure"].iter().any(|said| result.starts_with(said));
        if let Some(skipped) = current.take_if(|_| is_skipped || result == "ok").filter(|_| is_skipped) {
            tests.insert(skipped, Outcome::Skipped);
        }
    }
    tests.into_iter().collect()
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
    use crate::suite::report::Report;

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
