use super::*;
use crate::ToMeasure;

const NONE: Value = Value::Null;

#[test]
fn limits_are_exact_and_survive_a_restart() {
    let mut run = Run::new(&edited(EXAMPLE, "hosts = 2", "hosts = 1"));
    run.begin("Write", write("src/a", 999_999)).unwrap();
    run.state = serde_json::from_str(&serde_json::to_string(&run.state).unwrap()).unwrap();
    run.refuses("limits.bytes_written", "Write", write("src/b", 2));
    assert!(run.reason.starts_with("This writes 2 bytes, with 1 of 1000000 left."));
    run.allows("Write", write("src/b", 1));
    (0..19).for_each(|_| run.allows("Read", json!({"file_path": "/w/app/src/../src/b"})));
    run.refuses("limits.accesses_per_file", "Read", json!({"file_path": "src/b"}));
    (0..2).for_each(|_| run.allows("WebFetch", json!({"url": "https://DOCS.example.org.:8443/a"})));
    run.refuses("limits.hosts", "WebFetch", json!({"url": "https://api.example.org"}));
    (23..500).for_each(|_| run.allows("run_tests", NONE));
    run.refuses("limits.steps", "run_tests", NONE);
    run.refuses("tools", "unheard_of", NONE);
}

#[test]
fn money_is_exact_and_a_bad_amount_is_refused() {
    let mut run = Run::new(&edited(EXAMPLE, "refunded = 500", "refunded = 0.3"));
    for amount in [NONE, json!(-1), json!(-1e-9), json!(u64::MAX), json!(1e300), json!("0.1"), json!([1])] {
        run.refuses("tools", "refund", json!({"amount": amount}));
    }
    [0.1, 0.2, -0.0].into_iter().for_each(|amount| run.allows("refund", json!({"amount": amount})));
    run.refuses("limits.refunded", "refund", json!({"amount": 1e-9}));
}

#[test]
fn a_url_that_parsers_might_read_differently_is_refused() {
    let mut run = Run::new(EXAMPLE);
    for url in [
        "",
        "docs.example.org",
        "file://docs.example.org/",
        "https://docs.example.org\\@a.test",
        "https://a@docs.example.org",
        "https:docs.example.org/a://b",
    ] {
        run.refuses("tools", "WebFetch", json!({"url": url}));
    }
    run.refuses("allow.hosts", "WebFetch", json!({"url": "https://docs.example.org.a.test/"}));
}

#[test]
fn paths_are_judged_by_where_they_lead() {
    let mut run = Run::new(EXAMPLE);
    run.resolved.insert("/w/app/link".into(), "/elsewhere".into());
    for path in ["/w/app-old/k", "/w/app/link/k", "../k", "/"] {
        run.refuses("allow.read", "Read", json!({"file_path": path}));
    }
    for path in [NONE, json!(""), json!("a\0"), json!(["a"]), json!("~/k")] {
        run.refuses("tools", "Read", json!({"file_path": path}));
    }
    run.refuses("allow.write", "Write", write("src-old/k", 1));

    // The root is itself a link.
    run.resolved = [(ROOT.into(), "/real".into())].into();
    ["/w/app/src/x", "/real/src/x"].into_iter().for_each(|path| run.allows("Write", write(path, 1)));
    let action =
        run.envelope.action("Write", &write("src/x", 1), Place { root: Some(ROOT), ..Place::default() });
    assert_eq!(action.to_resolve().collect::<Vec<_>>(), [ROOT, "/w/app/src/x"]);
}

#[test]
fn a_path_that_tools_might_read_differently_is_refused() {
    let mut run = Run::new("presets = 'claude-code'\ntools.patch.patch = 'text'\nallow.write = '.'");
    run.resolved.insert("~".into(), "/w".into());
    for path in ["~/app/a", " /etc/a", "a\n", "file:///etc/a"] {
        run.refuses("tools", "Write", write(path, 1));
    }
    run.refuses("tools", "patch", json!({"text": "*** Add File: ~/app/a"}));
    for path in ["$x/../../a", "a/~/../../../b"] {
        run.refuses("allow.write", "Write", write(path, 1));
    }
    run.allows("Write", write("routes/$id ~.tsx", 1));
    run.refuses("tools", "unknown", json!({}));
    assert!(
        run.reason.ends_with("`ScheduleWakeup` and 19 more, or ask the operator to widen the envelope."),
        "{}",
        run.reason
    );
}

#[test]
fn a_pattern_is_judged_by_where_it_looks() {
    let mut run = Run::new("presets = 'claude-code'\nallow.read = 'src'");
    run.allows("Glob", json!({"path": "src", "pattern": "{a,b/c}/**/*.{rs,toml}"}));
    run.allows("Glob", json!({"pattern": "/w/app/src/**/*.rs"}));
    for pattern in ["*", "/etc/*", "/w/app/src*/a", "/*"] {
        run.refuses("allow.read", "Glob", json!({"pattern": pattern}));
    }
    for pattern in ["/etc/*", "../*", "{a,/etc}/*", ".{.,a}/*", "{,a}/etc/*", "~/*"] {
        run.refuses("tools", "Glob", json!({"path": "src", "pattern": pattern}));
    }
}

#[test]
fn what_must_stay_unchanged_cannot_be_reached_through_its_folder() {
    let mut run = Run::new(
        "presets = ['files', 'codex']\nallow = { read = '/', write = ['.', '/'], unchanged = 'a/keep' }",
    );
    let patch = |line: &str| json!({"command": format!("*** Begin Patch\n*** Add File: b\n+x\n{line}\n*** End Patch")});
    run.refuses("allow.unchanged", "write_file", write("a/keep/x", 1));
    for folder in ["a", ".", "/w"] {
        run.refuses("allow.unchanged", "delete_file", json!({"path": folder}));
    }
    run.refuses("allow.unchanged", "move_file", json!({"source": "/tmp/a", "destination": "a"}));
    run.refuses("allow.unchanged", "apply_patch", patch("*** Update File: a/keep"));
    run.refuses("tools", "apply_patch", json!({"command": "nothing"}));
    run.allows("apply_patch", patch("*** Update File: a/keeper"));
}

#[test]
fn nothing_is_sent_after_a_secret_was_read_in_any_way() {
    let url = "https://a.test";
    for (tool, input) in [
        ("read_file", json!({"path": "secrets/key"})),
        ("grep", json!({})),
        ("move_file", json!({"source": "secrets/key", "destination": "notes"})),
        ("apply_patch", json!({"command": "*** Update File: secrets/key\n*** Move to: notes"})),
    ] {
        let mut run = Run::new(SECRETS);
        run.allows("upload", json!({"path": "notes", "url": url}));
        run.refuses("guard", "upload", json!({"path": "secrets/key", "url": url}));
        let call = run.begin(tool, input).unwrap();
        run.refuses("guard", "send", json!({"url": url}));
        run.state.finish(call, false);
        run.refuses("guard", "send", json!({"url": url}));
    }
}

#[test]
fn only_an_undisturbed_success_meets_a_guard() {
    // A capital begins a call and a small letter ends it: tests that pass, tests that fail, a write.
    for (events, met) in [
        ("", false),
        ("T", false),
        ("Tt", true),
        ("Tf", false),
        ("TtW", false),
        ("WwTt", true),
        ("TWwt", false),
        ("TWtw", false),
        ("WTwt", false),
        ("WTtw", false),
        ("W.Tt", true),
        ("T.t", false),
        ("TWwtTt", true),
    ] {
        let (mut run, mut tests, mut written) = (Run::new(EXAMPLE), 0, 0);
        for event in events.chars() {
            match event {
                'T' => tests = run.begin("run_tests", NONE).unwrap(),
                'W' => written = run.begin("Write", write("src/a", 1)).unwrap(),
                't' | 'f' => run.state.finish(tests, event == 't'),
                'w' => run.state.finish(written, false),
                _ => run.state.end_turn(),
            }
        }
        assert_eq!(run.begin("deploy", NONE).is_ok(), met, "{events}");
    }
}

#[test]
fn parallel_writes_share_the_room_in_the_tree() {
    let mut run = Run::new("presets = 'claude-code'\nallow.write = '.'\nlimits.workspace_bytes = 100");
    run.measured = Measured { tree: 40, file: 0 };
    let first = run.begin("Write", write("a", 50)).unwrap();
    run.refuses("limits.workspace_bytes", "Write", write("b", 11));
    run.allows("Write", write("b", 10));
    run.state.finish(first, true);
    run.measured = Measured { tree: 100, file: 50 };
    run.allows("Write", write("a", 50));
    run.refuses("limits.workspace_bytes", "Write", write("a", 51));
    run.measured.tree = 90;
    let edit = |all| json!({"file_path": "a", "old_string": "x", "new_string": "xx", "replace_all": all});
    run.allows("Edit", edit(false));
    run.refuses("limits.workspace_bytes", "Edit", edit(true));
}

#[test]
fn a_measurement_is_asked_for_only_where_it_decides() {
    let (envelope, mut state) = (parse(EXAMPLE), State::default());
    let action = |tool, path| envelope.action(tool, &write(path, 1), Place::default());
    assert_eq!(action("Read", "src/a").to_measure(), None);
    assert_eq!(action("Write", "src/a").to_measure(), Some(ToMeasure { file: Some("src/a") }));
    assert!(matches!(action("Write", "src/a").decide(&mut state, None), Decision::Unmeasured(_)));
    assert!(matches!(action("Write", "a").decide(&mut state, None), Decision::Refuse(_)));
}

#[test]
fn a_permit_that_is_dropped_spends_nothing() {
    let envelope = parse("tools = { 'mcp__db__*' = {}, mcp__db__drop.approval = true }\nlimits.steps = 1");
    let mut state = State::default();
    for (tool, asks) in [("mcp__db__query", false), ("mcp__db__drop", true)] {
        let action = envelope.action(tool, &NONE, Place::default());
        let Decision::Permit(permit) = action.decide(&mut state, None) else { panic!("{tool} is refused") };
        assert_eq!(permit.approval().is_some(), asks);
    }
}

#[test]
fn spending_and_facts_carry_over_to_a_changed_envelope() {
    let mut run = Run::new(EXAMPLE);
    run.allows("refund", json!({"amount": 400}));
    let tests = run.begin("run_tests", NONE).unwrap();
    let another_fact = edited(EXAMPLE, "[facts.tested]", "[facts.read]\nset_by.reads = 'a'\n[facts.tested]");
    let changed = edited(&another_fact, "refunded = 500", "refunded = 300");
    run.envelope = parse(&format!("{changed}[[guard]]\naction.tool = 'Bash'\nforbids = 'read'"));
    run.refuses("limits.refunded", "refund", json!({"amount": 1}));
    run.state.finish(tests, true);
    run.allows("deploy", NONE);
    // What the episode read before the fact existed is not known.
    run.refuses("guard", "Bash", NONE);
}

/// The world here is a map of file sizes, on which running calls land at any time before their results.
#[test]
fn a_random_agent_never_takes_the_tree_past_its_limit() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut run =
        Run::new("presets = 'files'\nallow = { read = '.', write = '.' }\nlimits.workspace_bytes = 100");
    let (mut files, mut running) = (BTreeMap::<&str, u64>::new(), Vec::new());
    let (mut fullest, mut refused) = (0, 0);
    for _ in 0..30_000 {
        if running.len() < 3 && random.bool() {
            let [path, to] = [(); 2].map(|()| random.choice(["a", "b", "c", "d"]).unwrap());
            let tool =
                random.choice(["write_file", "write_file", "edit_file", "move_file", "delete_file"]).unwrap();
            let text = "x".repeat(random.usize(..60));
            let input =
                json!({"path": path, "source": path, "destination": to, "content": text, "new_string": text});
            run.measured =
                Measured { tree: files.values().sum(), file: files.get(path).copied().unwrap_or(0) };
            match run.begin(tool, input) {
                Ok(call) => running.push((call, Some((tool, path, to, text.len() as u64)))),
                Err(_) => refused += 1,
            }
        } else if let Some(index) = random.choice(0..running.len()) {
            match running[index].1.take() {
                Some(("write_file", path, _, size)) => drop(files.insert(path, size)),
                Some(("edit_file", path, _, size)) => *files.entry(path).or_default() += size,
                Some((tool, path, to, _)) => {
                    let moved = files.remove(path).filter(|_| tool == "move_file");
                    files.extend(moved.map(|size| (to, size)));
                }
                None => run.state.finish(running.swap_remove(index).0, true),
            }
            fullest = fullest.max(files.values().sum());
        }
    }
    assert_eq!(fullest, 100);
    assert!(refused > 1000, "{refused}");
}
