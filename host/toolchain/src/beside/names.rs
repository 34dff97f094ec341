//! What a script's text, and the names of the files around it, say about whose those files are.

/// A word in the name of a folder that holds checks, and not the work that they check.
const CHECKS: &str = "check checker checkers checks eval evals grader graders grading modules spec specs sprag \
                      test testing tests verifier verifiers";
/// A word in the name of a file or folder that serves a check.
const SUPPORT: &str = "cases conftest expected fixture fixtures golden helper helpers testdata want wanted";

/// The paths at which a script has its own files, and no others.
const OWN_FOLDERS: [&str; 2] = ["/module", "/tests"];

/// What may be a neighbour.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Named {
    /// The script takes it for its own.
    Own(String),
    Beside(String),
    /// It counts only if it is a folder of Python files.
    Package(String),
    /// With `*` for any text.
    Pattern(String),
}

fn has_word(name: &str, words: &str) -> bool {
    name.split(|c: char| !c.is_alphanumeric())
        .any(|word| words.split_whitespace().any(|known| word.eq_ignore_ascii_case(known)))
}

pub(super) fn is_for_checks(folder: &str) -> bool {
    has_word(folder, CHECKS)
}

/// Whether the neighbour `name` serves the script with this `stem`, in a folder that also holds the work.
pub(super) fn is_support(name: &str, stem: &str) -> bool {
    let tested = stem.strip_prefix("test_").or(stem.strip_suffix("_test"));
    let is_named_after = name.strip_prefix(stem).is_some_and(|rest| rest.starts_with(['.', '_', '-']));
    tested != name.split('.').next() && (is_named_after || has_word(name, SUPPORT) || is_for_checks(name))
}

/// Whether it finds its folder from its own path, and so may mean the project's files there.
pub(super) fn looks_beside_itself(source: &str) -> bool {
    source.contains("__file__") || (source.contains("dirname") && source.contains('$'))
}

fn in_name(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-' | '.')
}

/// The top-level modules that Python source imports.
pub(super) fn imports(source: &str) -> impl Iterator<Item = &str> {
    let statements = source.lines().flat_map(|line| line.split(';'));
    let modules =
        statements.flat_map(|line| match line.trim_start_matches([' ', '\t', '\u{feff}']).split_once(' ') {
            Some(("import", list)) => list.split(',').collect(),
            Some(("from", rest)) => vec![rest],
            _ => Vec::new(),
        });
    modules
        .filter_map(|module| module.trim().split(|c| c == '.' || !in_name(c)).next())
        .filter(|it| !it.is_empty())
}

pub(super) fn named_by(source: &str, is_python: bool) -> Vec<Named> {
    let mut named = Vec::new();
    for module in imports(source).filter(|_| is_python) {
        named.extend([Named::Beside(format!("{module}.py")), Named::Package(module.into())]);
    }
    let after = |lead: &str| -> Vec<String> {
        let names =
            source.split(lead).skip(1).filter_map(|text| text.split(|c| c != '*' && !in_name(c)).next());
        names.filter(|name| !name.is_empty() && !name.starts_with('.')).map(str::to_owned).collect()
    };
    // `/app/tests` is not `/tests`.
    let is_used =
        |folder: &&str| ["\"", "'", " ", "="].iter().any(|lead| source.contains(&format!("{lead}{folder}")));
    let folders: Vec<_> = OWN_FOLDERS.into_iter().filter(is_used).collect();
    let mut add = |names: Vec<String>, kind: fn(String) -> Named| {
        named.extend(names.into_iter().filter_map(|name| match name.contains('*') {
            true => (!matches!(&*name, "*" | "**" | "*.py")).then_some(Named::Pattern(name)),
            false => Some(kind(name)),
        }));
    };
    folders.iter().for_each(|folder| add(after(&format!("{folder}/")), Named::Own));
    if looks_beside_itself(source) || !folders.is_empty() {
        // A name that follows a quote, or the end of an expression such as `$(dirname "$0")/`.
        ["\"", "'", ")/", "}/", "\"/"].into_iter().for_each(|lead| add(after(lead), Named::Beside));
    }
    named
}
