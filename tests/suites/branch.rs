//! `sprag ci` runs the base's tests on the branch's code.

use super::{shell, with_shell_suite};

#[test]
fn a_branch_is_held_to_the_tests_and_the_command_of_its_base() {
    let project = with_shell_suite(&[("gate/suites.toml", "[tests]\nrun = \"sh run.sh\"\n")]);
    for (script, status, said) in [
        ("touch feature; echo 'test -e feature' > tests/feature", 0, "no test of the base's"),
        ("echo 41 > answer", 3, "do not on the base: `tests/answer`"),
        ("echo 41 > answer; rm tests/answer", 4, "branch's code: `tests/answer`"),
        ("echo 41 > answer; echo > run.sh", 4, "branch's code: `tests/answer`"),
        ("echo 41 > answer; sed -i 's/sh run.sh/true/' gate/suites.toml", 3, "`tests/answer`"),
    ] {
        shell(
            &project,
            &format!("git checkout -qB branch main; {script}; git add -A; git commit -qm change"),
        );
        project.run(&["ci", "--base", "main"]).exits(status).says(said);
        shell(&project, "git checkout -q main");
        project.run(&["ci", "--base", "main", "--head", "branch"]).exits(status);
    }
}
