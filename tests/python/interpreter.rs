//! The interpreter itself: its library, its cache, and that no build of it differs from another.

use sprag_sandbox::{Limits, Sandbox};

use super::rig::*;
use crate::support::Project;

#[test]
fn the_standard_library_is_there() {
    let source = r#"
import codecs, graphlib, hashlib, importlib, plistlib, xml.sax, wave, email.mime.text
for name in "decimal csv tomllib statistics difflib zipfile sqlite3 doctest shelve pydoc timeit".split():
    importlib.import_module(name)
for codec in "utf-16 utf-32 utf-8-sig latin-1 cp1251 koi8-r shift_jis gbk euc-kr big5 mac-roman".split():
    assert "a".encode(codec).decode(codec) == "a"
assert hashlib.sha3_256(b"").hexdigest().startswith("a7ffc6") and codecs.encode("a", "rot13") == "n"
import asyncio, doctest
assert doctest.testmod().failed == 0
async def both(): return await asyncio.gather(asyncio.sleep(9, "a"), asyncio.wait_for(asyncio.sleep(1, "b"), 2))
assert asyncio.run(both()) == ["a", "b"]
assert plistlib.loads(plistlib.dumps({"a": [1]})) == {"a": [1]}
"#;
    assert_eq!(scored(check(source)), (1.0, String::new()));
}

#[test]
fn two_builds_give_the_same_verdicts() {
    let source = r#"
import os, random, tempfile, time, uuid
class Plain: pass
objects = [Plain() for _ in range(20)]
print(hash("a"), set("abcdefghij"), [objects.index(it) for it in set(objects)], id(objects), {int, str, Plain})
print(random.random(), os.urandom(4), uuid.uuid4(), time.monotonic(), time.process_time(), os.times(), tempfile.mktemp())
"#;
    let run = |sandbox: &Sandbox, text| {
        let ran =
            load_in(sandbox, &package(&[("a.py", source)])).check(episode(text), workspace(&[])).unwrap();
        (ran.logs.clone(), scored(ran))
    };
    let cache = tempfile::tempdir().unwrap();
    let other = sandbox(cache.path(), Limits::default());
    assert_eq!(run(&other, "one"), run(&SANDBOX, "one"));
    let drawn = |text| run(&other, text).0.lines().nth(1).unwrap().split(' ').next().unwrap().to_owned();
    assert_ne!(drawn("one"), drawn("two"), "`random` is frozen into the snapshot");

    // Whatever is damaged in the cache is made again.
    let expected = run(&other, "one");
    drop(other);
    for entry in std::fs::read_dir(cache.path()).unwrap().map(|entry| entry.unwrap().path()) {
        let mut bytes = std::fs::read(&entry).unwrap();
        let middle = bytes.len() / 2;
        if let Some(byte) = bytes.get_mut(middle).filter(|_| entry.extension().is_some_and(|it| it != "zip"))
        {
            *byte ^= 1;
            std::fs::write(entry, bytes).unwrap();
        }
    }
    assert_eq!(run(&sandbox(cache.path(), Limits::default()), "one"), expected);
}

#[test]
fn a_missing_python_is_explained() {
    let project = Project::with_refunds();
    let mut replay = project.write("a.py", "print()").command(&["replay", "a.py"]);
    let finished =
        replay.env("PATH", project.home()).env("SPRAG_CACHE", project.home().join("cache")).output();
    crate::support::Finished::from(finished.unwrap()).exits(1).says("needs `python3`");
}

#[test]
fn a_pattern_in_the_source_is_compiled_once_and_matches_as_ever() {
    let source = r#"
import re
from datetime import datetime
from pathlib import Path
assert [it.name for it in Path().glob("*.txt")] == ["answer.txt"]
KINDS = [r"(?P<verb>push|pull)\s+-[a-z]*f\b", r"[[:alpha:]]", r"(unclosed"]
def found(spelt):
    flagged = re.search(spelt(r"^GIT (\w+)"), "git push -f", re.I | re.M)
    named = re.search(spelt(KINDS[0]), "git push -f", re.I)
    day = datetime.strptime("2024-02-29", "%Y-%m-%d")
    return flagged.re.flags, flagged.groups(), named.groupdict(), named.lastgroup, day.day
assert found(SPELT) == (re.I | re.M | re.U, ("push",), {"verb": "push"}, "verb", 29)
"#;
    let run = |source: String| {
        let ran = check(&source);
        let fuel = ran.fuel;
        assert_eq!(scored(ran), (1.0, String::new()));
        fuel
    };
    // A group that does nothing makes another pattern, which the source does not spell out.
    let computed = run(source.replace("SPELT", "lambda it: it + '(?:)'"));
    let spelt = run(source.replace("SPELT", "str"));
    assert!(spelt + 500_000 < computed, "{spelt} and {computed}");
    assert_eq!(scored(check("import re\nre.compile(r'(unclosed')")).0, 0.0);
}
