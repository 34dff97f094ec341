//! No Python module can tell a rewound interpreter from a fresh one.

use std::sync::{Arc, LazyLock};

use serde_json::json;
use sprag_model::{Guest, Ran, Verdict, View};
use sprag_sandbox::{Limits, Options, Purpose, Sandbox, Spares};

use super::rig::*;
use crate::conformance::rewinding::instances_kept;
use crate::support::{SPRAG, cache, recording};

static REPLAY: LazyLock<Sandbox> = LazyLock::new(|| {
    let (cache, limits) = (cache().join("native"), Limits::default());
    Sandbox::for_purpose(Options { cache, compiler: SPRAG.into(), pool: Some(1), limits }, Purpose::Replay)
        .unwrap()
});

const RUNS: usize = 80;

fn judge(guest: &dyn Guest, number: usize) -> Ran<Verdict> {
    let command = format!("git push -f r{number}{}", " | cat".repeat(number % 3));
    let events = [json!({"type": "call", "tool": "Bash", "input": {"command": command, "number": number}})];
    guest.judge(View::of_call(recording(json!({"events": events})), 0, Arc::default()), None).unwrap()
}

/// Runs each module in turn, both ways, and requires that one instance of each serves all of its later runs.
#[track_caller]
fn runs_as_if_fresh<T: std::fmt::Debug + PartialEq>(
    modules: &[&[(&str, &str)]],
    run: impl Fn(&dyn Guest, usize) -> Ran<T>,
) -> Vec<Ran<T>> {
    let both = |files: &&[_]| [&*REPLAY, &*SANDBOX].map(|sandbox| load_in(sandbox, &package(files)));
    let (guests, mut all) = (modules.iter().map(both).collect::<Vec<_>>(), Vec::new());
    let kept = instances_kept(|| {
        for number in 0..RUNS {
            for [rewound, fresh] in &guests {
                let (got, wanted) = (run(&**rewound, number), run(&**fresh, number));
                assert_eq!((&got.answer, &got.logs, got.fuel), (&wanted.answer, &wanted.logs, wanted.fuel));
                all.push(got);
            }
        }
    });
    assert_eq!(kept, modules.len());

    // Nor can it tell one that was made ahead of its run.
    let (store, spares) = (tempfile::tempdir().unwrap(), Spares::default());
    let options = Options {
        cache: cache().join("native"),
        compiler: SPRAG.into(),
        pool: Some(1),
        limits: Limits::default(),
    };
    let purpose = Purpose::Resident { kept: store.path().join("runtime"), spares: spares.clone() };
    let resident = Sandbox::for_purpose(options, purpose).unwrap();
    let guests: Vec<_> = modules.iter().map(|files| load_in(&resident, &package(files))).collect();
    for (number, wanted) in all.chunks(guests.len()).take(4).enumerate() {
        for (guest, wanted) in guests.iter().zip(wanted) {
            let got = run(&**guest, number);
            assert_eq!((&got.answer, &got.logs, got.fuel), (&wanted.answer, &wanted.logs, wanted.fuel));
        }
        assert_eq!(spares.make_all(), guests.len());
    }
    all
}

#[test]
fn a_rule_keeps_nothing_of_an_earlier_call_or_of_another_rule() {
    let body = "import json, random\nfrom sprag import *\nseen = []\n@rule\ndef judge(call, history):\n    \
                seen.append(call.commands[0].operands)\n    json.calls = getattr(json, 'calls', 0) + 1\n    \
                if call.input['number'] % 20 == 19: raise KeyError('odd')\n    \
                return deny(f'{seen} {json.calls} {START} {random.random()} {id(object())}')\n";
    let starting = |start: &str| format!("{start}\n{body}");
    let (constant, imported) = (starting("START = 1"), starting("from helper import START"));
    // These learn something of the run as they load, so their loading cannot be shared.
    let drawn = starting("import random\nSTART = random.random()");
    let printing = starting("print('loading')\nSTART = open('/module/rule.py').read(5)");
    let modules: [&[_]; 4] = [
        &[("rule.py", &*constant)],
        &[("rule.py", &*imported), ("helper/__init__.py", "import graphlib\nSTART = 2")],
        &[("rule.py", &*drawn)],
        &[("rule.py", &*printing)],
    ];
    let ran = runs_as_if_fresh(&modules, judge);
    let Ok(Verdict::Deny(reason)) = &ran[4 * 70].answer else { panic!("{:?}", ran[4 * 70].answer) };
    assert!(reason.starts_with("[['push', 'r70']] 1 1 0."), "{reason}");
    assert!(ran[4 * 79].answer.is_err());
}

#[test]
fn a_script_finds_no_file_or_handle_of_an_earlier_run() {
    let script = "import os, sys, time\nnumber = int(open('number').read())\n\
                  assert not os.listdir('/tmp') and os.listdir() == ['number']\n\
                  files = [open(f'/tmp/{it}', 'w+') for it in range(number % 7)]\n\
                  for file in files: print(file.fileno(), file=file, flush=True)\n\
                  for file in files[number % 2::2]: file.close()\n\
                  listing, _ = os.scandir('/tmp'), time.sleep(number % 3)\nopen('made', 'w').write('x')\n\
                  print(open('number').fileno(), time.monotonic())\nsys.exit(number % 2)";
    let tests = "def test_even(tmp_path):\n    assert not list(tmp_path.iterdir())\n    (tmp_path / 'a').touch()\n    \
                 assert int(open('number').read()) % 2 == 0";
    let check = |guest: &dyn Guest, number: usize| {
        guest.check(episode(""), workspace(&[("number", &number.to_string())])).unwrap()
    };
    let ran = runs_as_if_fresh(&[&[("check.py", script)], &[("test_it.py", tests)]], check);
    let scores: Vec<_> = ran.into_iter().map(|ran| scored(ran).0).collect();
    assert_eq!(scores, [1.0, 1.0, 0.0, 0.0].repeat(RUNS / 2));
}
