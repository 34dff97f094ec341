use super::*;
use crate::{Finding, Strength, Trace, Width, diff};

fn finding(text: &str) -> Finding {
    parse(text).check().laws.remove(0).finding
}

fn tools(trace: &Trace) -> String {
    let calls = trace
        .calls
        .iter()
        .map(|it| if it.repeat > 1 { format!("{}*{}", it.tool, it.repeat) } else { it.tool.clone() });
    calls.collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn broken(text: &str) -> String {
    match finding(text) {
        Finding::Broken { trace } => tools(&trace),
        other => panic!("{other:?}"),
    }
}

#[test]
fn the_example_is_proved_and_its_hole_is_named() {
    let report = parse(EXAMPLE).check();
    let text = report.to_string();
    assert!(report.passed && report.idle_tools.is_empty() && report.idle_guards.is_empty(), "{text}");
    assert!(text.contains("  not covered  writes keep to `src` (open through `Bash`)\n"), "{text}");
    assert!(text.contains("  vetted       `steps` is at most 500\n") && !text.contains("safe"), "{text}");
    assert_eq!(json!(report)["laws"], json!([{"name": "no untested deploy", "finding": "proved"}]));
}

#[test]
fn a_broken_law_comes_with_a_shortest_trace() {
    let uncleared = edited(EXAMPLE, "cleared_by", "#");
    assert_eq!(broken(&uncleared), "run_tests Write deploy");
    assert_eq!(finding(&edited(&uncleared, "steps = 500", "steps = 2")), Finding::Proved);
    assert_eq!(finding(SECRETS), Finding::Proved);
    assert_eq!(broken(&edited(SECRETS, "action = { contacts = \"*\" }", "action.tool = 'send'")), "upload");
    assert_eq!(broken(&edited(SECRETS, "set_by = {", "set_by = { tool = 'read_file',")), "upload");
}

#[test]
fn one_patch_can_do_what_two_writes_cannot() {
    let text = "allow.write = ['a', 'b']\nlimits.steps = 1\nlaw = { name = 'x', never = [{ writes = 'a' }, { writes = 'b' }] }";
    assert_eq!(finding(&format!("presets = 'files'\n{text}")), Finding::Proved);
    assert_eq!(broken(&format!("presets = 'codex'\n{text}")), "apply_patch");
}

#[test]
fn what_can_never_happen_is_reported() {
    let elsewhere = parse(&edited(EXAMPLE, "write = [\"src\"]", "write = ['docs']")).check();
    assert_eq!(
        elsewhere.laws[0].finding,
        Finding::Vacuous { reason: "a write to `src` can never happen".into() }
    );
    assert!(!elsewhere.passed);
    let circular = edited(
        EXAMPLE,
        "action = { tool = \"deploy\" }",
        "action = [{ tool = 'deploy' }, { tool = 'run_*' }]",
    );
    assert_eq!(parse(&circular).check().idle_tools, ["deploy", "run_tests"]);
    let mistyped = edited(EXAMPLE, "action = { tool = \"deploy\" }", "action.writes = 'scr'");
    assert_eq!(parse(&mistyped).check().idle_guards, ["a write to `scr`"]);
}

#[test]
fn a_claim_is_as_strong_as_its_weakest_tool() {
    for (tool, strength) in [
        ("{}", Strength::Enforced),
        ("{ unseen = 'contacts' }", Strength::Enforced),
        ("{ writes = 'path', bytes = 'text' }", Strength::Vetted),
        ("{ writes = 'path' }", Strength::NotCovered),
        ("{ writes = 'path', bytes = 'text', approval = true }", Strength::NotCovered),
        ("{ interpreter = 'code' }", Strength::NotCovered),
    ] {
        let text = format!(
            "presets = 'files:mcp__fs__'\ntools.x = {tool}\nallow.write = '.'\nlimits.bytes_written = 9"
        );
        let claim = parse(&text).check().claims.pop().unwrap();
        assert_eq!(
            (claim.strength, claim.holes.len()),
            (strength, (strength == Strength::NotCovered).into()),
            "{tool}"
        );
    }
}

#[test]
fn widening_by_one_is_found_and_narrowing_is_not() {
    let old =
        edited(&edited(EXAMPLE, "hosts = 2", "hosts = 1"), "run_tests = {}", "run_tests.approval = true");
    assert!(!diff(&parse(&old), &parse(&old)).needs_operator());
    for (from, to, refuses, calls) in [
        ("steps = 500", "steps = 501", "limits.steps", "Bash*501"),
        ("1_000_000", "1_000_001", "limits.bytes_written", "Write"),
        ("file = 20", "file = 21", "limits.accesses_per_file", "Read*21"),
        ("hosts = 1", "", "limits.hosts", "WebFetch WebFetch"),
        ("50_000_000", "50_000_001", "limits.workspace_bytes", "Write"),
        ("refunded = 500", "refunded = 500.01", "limits.refunded", "refund"),
        ("[tools]", "[tools]\n'mcp__*' = {}", "tools", "mcp__other"),
        ("approval = true", "approval = false", "tools", "run_tests"),
        ("[\"src\"]", "['src', 'src2']", "allow.write", "Write"),
        ("api.example.org", "*.example.org", "allow.hosts", "WebFetch"),
        ("writes = \"src\"", "writes = 'src/core'", "guard", "run_tests Write deploy"),
    ] {
        let mut old = old.clone();
        if to.contains("*.") {
            old = edited(&old, "\"docs.example.org\", ", "");
        }
        let (narrow, wide) = (parse(&old), parse(&edited(&old, from, to)));
        let Width::Wider { limit, trace, .. } = diff(&narrow, &wide).width else { panic!("{to}") };
        assert_eq!((limit.as_str(), tools(&trace).as_str()), (refuses, calls));
        assert_eq!(trace.first_refusal(&wide), None);
        assert!(!diff(&wide, &narrow).needs_operator(), "{to}");
    }
}

#[test]
fn a_widening_that_takes_overlapping_calls_is_found() {
    let text = |facts: &str| parse(&format!("tools = {{ edit = {{}}, test = {{}}, ship = {{}} }}\n{facts}"));
    let old = text(
        "facts.ok = { set_by.tool = 'test', cleared_by.tool = 'edit' }\nguard = { action.tool = 'ship', requires = 'ok' }",
    );
    let new = text(
        "facts.ok.set_by.tool = 'test'
         guard = [{ action.tool = 'ship', requires = 'ok' }, { action.tool = 'edit', forbids = 'ok' }]",
    );
    let Width::Wider { trace, .. } = diff(&old, &new).width else { panic!("no wider") };
    assert_eq!((tools(&trace).as_str(), trace.calls[0].runs_until.is_some()), ("edit test ship", true));
}

#[test]
fn a_changed_law_or_a_hidden_effect_takes_the_operator() {
    let changed = |from, to| diff(&parse(EXAMPLE), &parse(&edited(EXAMPLE, from, to)));
    let law = changed("unless_between", "#");
    assert!(law.is_no_wider() && law.laws_changed && law.needs_operator());
    assert!(matches!(changed("{ interpreter = \"command\" }", "{}").width, Width::Undecided { .. }));
    assert!(matches!(changed("{ reads = \"file_path\" }", "{}").width, Width::Wider { .. }));
}

#[test]
fn an_agent_cannot_narrow_its_way_out_of_what_it_has_done() {
    let tools = "tools = { read.reads = 'path', send.contacts = 'url' }\n";
    let guard =
        "facts.tainted.set_by.reads = 'secrets'\nguard = { action.tool = 'send', forbids = 'tainted' }";
    let old = parse(&format!(
        "{tools}allow = {{ read = '.', hosts = ['a.test', 'b.test'] }}\nlimits.hosts = 1\n{guard}"
    ));
    for (rest, frees) in [
        (format!("limits.hosts = 1\n{guard}"), false),
        (format!("limits.hosts = 1\n{}", guard.replace("'secrets'", "'other'")), true),
        (
            format!(
                "limits.hosts = 1\n{}",
                guard.replace(".reads = 'secrets'", " = [{ reads = 'secrets' }, { reads = 'src/a' }]")
            ),
            false,
        ),
        ("limits.hosts = 1".into(), true),
        (guard.into(), true),
    ] {
        let found =
            diff(&old, &parse(&format!("{tools}allow = {{ read = 'src', hosts = 'b.test' }}\n{rest}")));
        assert_eq!((found.is_no_wider(), found.needs_operator()), (true, frees), "{rest}");
    }
}

/// The tool `ship` needs every fact, and each fact has its own setter and clearer.
fn many_facts(facts: usize, tools: usize, laws: usize) -> Envelope {
    let mut text = String::from("tools.ship = {}\n");
    text.extend((1..tools).map(|n| format!("tools.t{n} = {{}}\n")));
    text.extend(
        (1..=facts).map(|n| {
            format!("facts.f{n} = {{ set_by.tool = 't{n}', cleared_by.tool = 't{}' }}\n", n + facts)
        }),
    );
    text.extend((1..=facts).map(|n| format!("[[guard]]\naction.tool = 'ship'\nrequires = 'f{n}'\n")));
    text.extend((0..laws).map(|n| 1 + n % facts).map(|n| {
        format!("[[law]]\nname = 'x'\nnever = [{{ tool = 't{}' }}, {{ tool = 'ship' }}]\nunless_between.tool = 't{n}'\n", n + facts)
    }));
    parse(&text)
}

#[test]
fn a_large_envelope_is_proved_and_a_vast_one_is_undecided() {
    assert!(many_facts(12, 100, 20).check().passed);
    let mut vast = String::from(
        "presets = 'files'\nallow.read = '.'\nlaw = { name = 'x', never.reads = 'x' }\nallow.write = [",
    );
    vast.extend((0..200).map(|n| format!("'d{n}',")));
    let report = parse(&format!("{vast}]")).check();
    assert!(!report.passed && matches!(report.laws[0].finding, Finding::Undecided { .. }));
}
