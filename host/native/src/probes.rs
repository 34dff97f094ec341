//! The absolute paths that a shell script looks for.
//!
//! A test for a missing file is false, and a wildcard in a missing folder matches nothing. So a script that expects
//! the agent's work at a path that is not mounted can skip every check, and pass.

/// The words after which a path is taken for a place to look in, and not for a pattern or a URL.
const LOOKS: &[&str] = &["-d", "-e", "-f", "-r", "-s", "cd", "find", "in", "ls"];

/// Those that follow one of [`LOOKS`] or are given to a variable, in order.
pub(crate) fn paths_in(script: &str) -> Vec<String> {
    let mut paths = Vec::new();
    for line in script.lines().filter(|line| !line.trim_start().starts_with('#')) {
        let mut follows_look = false;
        for word in line.split([' ', '\t', ';', '(', ')']).filter(|word| !word.is_empty()) {
            let value = word.split_once('=').map(|(_, value)| value).or(follows_look.then_some(word));
            let path = value.unwrap_or_default().replace(['"', '\''], "");
            if path.strip_prefix('/').is_some_and(|rest| rest.starts_with(char::is_alphanumeric)) {
                paths.push(path);
            }
            follows_look = LOOKS.contains(&word);
        }
    }
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_place_is_told_from_a_pattern() {
        let script =
            "# in /comment\nOUT=\"/a\"\nfor f in /b/*; do [ -f '/c' ] && grep /api/v1 $f; done\nIFS=/";
        assert_eq!(paths_in(script), ["/a", "/b/*", "/c"]);
    }
}
