use super::*;

fn read(files: &[(&str, &str)], path: &str) -> Result<Package, Error> {
    source(files, path).map(|source| source.package)
}

fn source(files: &[(&str, &str)], path: &str) -> Result<Source, Error> {
    let root = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    Source::read(&root.path().join(path))
}

fn names(package: &Package) -> Vec<&str> {
    package.files.keys().map(String::as_str).collect()
}

#[test]
fn a_folder_keeps_its_data_and_drops_its_tooling() {
    let files =
        ["rule.rs", "util.rs", "data/a.json", "build.rs", "Cargo.toml", ".cargo/config.toml", "target/x"];
    let files = files.map(|file| format!("m/{file}"));
    let package = read(&files.each_ref().map(|file| (file.as_str(), "")), "m").unwrap();
    assert_eq!((package.runtime, package.entry.as_str()), (Runtime::Wasm, "rule.rs"));
    assert_eq!(names(&package), ["data/a.json", "rule.rs", "util.rs"]);
}

#[test]
fn a_skill_with_scripts_is_text() {
    let package = read(&[("s/SKILL.md", ""), ("s/check.py", "")], "s").unwrap();
    assert_eq!((package.runtime, package.entry.as_str()), (Runtime::Text, "SKILL.md"));
}

#[test]
fn two_possible_entries_are_not_guessed_between() {
    let error = read(&[("m/a.py", ""), ("m/b.py", "")], "m").unwrap_err();
    assert!(error.to_string().contains("`a.py`, `b.py`"), "{error}");
}

#[test]
fn a_script_brings_what_it_names_and_nothing_else() {
    let files = [
        (
            "check.py",
            "import json, helper as h\nfrom pkg.sub import x\nopen(Path(__file__).parent / 'want.json')\n'.env'",
        ),
        ("helper.py", "import deeper"),
        ("deeper.py", ""),
        ("pkg/sub.py", ""),
        ("want.json", ""),
        ("check.examples.jsonl", ""),
        ("other.py", ""),
        ("notes.txt", ""),
        (".env", ""),
    ];
    let expected = ["check.py", "deeper.py", "examples.jsonl", "helper.py", "pkg/sub.py", "want.json"];
    assert_eq!(names(&read(&files, "check.py").unwrap()), expected);
}

#[test]
fn what_a_checker_checks_is_no_part_of_it() {
    let test = "import calc, helpers\nfrom app.core import x\nHERE = Path(__file__).parent\n\
                def test_a(): HERE / 'report.txt', HERE / 'expected.json', open('/module/limits.json')";
    let beside = ["calc.py", "helpers.py", "conftest.py", "report.txt", "expected.json", "limits.json"];
    let read_in = |folder: &str| {
        let (entry, paths) = (format!("{folder}test_calc.py"), beside.map(|name| format!("{folder}{name}")));
        let files = [("sprag.toml", ""), ("app/core.py", ""), (&entry, test)];
        let files: Vec<_> = paths.iter().map(|path| (path.as_str(), "")).chain(files).collect();
        source(&files, &entry).unwrap()
    };
    for folder in ["", "src/"] {
        let Source { package, place, .. } = read_in(folder);
        assert_eq!(
            names(&package),
            ["conftest.py", "expected.json", "helpers.py", "limits.json", "test_calc.py"]
        );
        assert_eq!(place.unwrap(), format!("{}\napp\ncalc", folder.trim_end_matches('/')));
    }
    let Source { package, place, .. } = read_in("tests/");
    assert_eq!((package.files.len(), place.as_deref()), (beside.len() + 1, Some("tests\napp")));
}

#[test]
fn a_rule_keeps_its_helpers_wherever_it_lies() {
    let files = [("sprag.toml", ""), ("r.py", "import airline\nfrom sprag import rule"), ("airline.py", "")];
    let Source { package, place, .. } = source(&files, "r.py").unwrap();
    assert_eq!((names(&package), place), (vec!["airline.py", "r.py"], None));
}

#[test]
fn an_ignored_file_is_never_taken() {
    let files = [
        (".git/HEAD", ""),
        (".gitignore", "settings.py\n*.key\n"),
        ("tests/check.py", "import settings\nopen('/tests/data/a.txt')\nPath('/tests').glob('*.csv')"),
        ("tests/settings.py", ""),
        ("tests/data/a.txt", ""),
        ("tests/data/b.key", ""),
        ("tests/c.csv", ""),
    ];
    for path in ["tests/check.py", "tests"] {
        assert_eq!(names(&read(&files, path).unwrap()), ["c.csv", "check.py", "data/a.txt"], "{path}");
    }
}
