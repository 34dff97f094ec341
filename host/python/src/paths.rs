//! Where a script finds things, in wasm and as a native process alike.

use std::path::Path;

pub const WORKSPACE: &str = "/workspace";
pub const MODULE: &str = "/module";
/// Harbor's graders expect their own folder here,
pub const TESTS: &str = "/tests";
/// and the workspace here.
const APP: &str = "/app";
/// What a module carries besides its own files.
pub const CARRIED: &str = "/carried";
/// The workspace once more, with the module's own files in their place. A script's `__file__` lies here if
/// the script lies in the project.
pub const CHECKOUT: &str = "/checkout";

/// Whether one of two absolute paths is the other, or lies within it.
pub fn overlap(a: &str, b: &str) -> bool {
    Path::new(a).starts_with(b) || Path::new(b).starts_with(a)
}

/// Whether the sandbox has a folder of its own there. A task's files often lie in a folder inside `/tmp`.
pub(crate) fn is_reserved(path: &str) -> bool {
    Path::new(path) == Path::new("/tmp")
        || [MODULE, CARRIED, CHECKOUT, "/logs", "/dev"].iter().any(|taken| overlap(path, taken))
}

/// Adds to the paths `chosen` for the workspace the one that it had in the episode, `root`, if that is free.
/// A script that chose no path of its own also gets `/app`.
pub fn of_workspace(mut chosen: Vec<String>, root: Option<&str>, is_script: bool) -> Vec<String> {
    let usual = (is_script && chosen == [WORKSPACE]).then_some(APP);
    for path in root.into_iter().chain(usual) {
        let is_plain = path.starts_with('/') && !path.split('/').any(|part| matches!(part, "." | ".."));
        let is_taken = chosen.iter().map(String::as_str).chain([TESTS]).any(|taken| overlap(path, taken));
        if is_plain && !is_taken && !is_reserved(path) {
            chosen.push(path.trim_end_matches('/').to_owned());
        }
    }
    chosen
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_workspace_never_hides_another_folder() {
        let paths = |root| of_workspace(vec![WORKSPACE.into()], Some(root), true);
        assert_eq!(paths("/tmp/task/"), [WORKSPACE, "/tmp/task", APP]);
        assert_eq!(paths("/app/repo"), [WORKSPACE, "/app/repo"]);
        for root in
            ["/", "/tmp", "/module/x", "/logs", "/tests", "/workspace/x", "/a/../module", "C:\\a", APP]
        {
            assert_eq!(paths(root), [WORKSPACE, APP], "{root}");
        }
    }
}
