use super::{check_all, lines, shell};

fn pushes(text: &str) -> bool {
    let is_push = |command: &crate::Command| command.program == "git" && command.subcommand() == Some("push");
    shell(text).commands.iter().any(is_push)
}

#[track_caller]
fn all_push(texts: &[&str], expected: bool) {
    check_all(texts, |text| {
        let effects = shell(text);
        (pushes(text) != expected || effects.opaque())
            .then(|| format!("{:?} {:?}", lines(&effects), effects.opacity))
    });
}

#[test]
fn spelling_does_not_hide_a_command() {
    all_push(
        &[
            "git -C repo push",
            "git -c a=b --no-pager --git-dir .git push",
            "X=1 Y=\"a b\" git push",
            "/usr/bin/git push",
            "\\git 'pu'\"sh\"",
            "g\\\nit \\\n push",
            "$'\\x67\\151t' push",
            "{git,push}",
            "gi{t..t} push",
            ">log 2>&1 git push",
            "{fd}>log git push",
            "g=git; a='push -f'; $g $a",
            "a=(git push); \"${a[@]}\"",
            "$(which git) push",
            "$(echo git) push",
            "git.exe push",
            "/usr/lib/git-core/git-push",
            "git -c alias.p=push p",
            "git -c 'alias.p=!git push' p",
            "git config alias.p push; git p",
            "alias g=git\ng push",
        ],
        true,
    );
}

#[test]
fn a_wrapper_that_is_not_known_hides_nothing() {
    all_push(
        &[
            "rtk git push",
            "mise exec node@22 -- git push",
            "direnv exec . git push",
            "op run --env-file=.env -- git push",
            "nix develop -c git push",
            "nix-shell -p git --run 'cd a && git push'",
            "./scripts/with-env.sh -q /usr/bin/git push",
            "bash retry.sh 3 sudo git push",
            "python3 tools/run.py git push",
            "one --with node -- two -- git push",
        ],
        true,
    );
    assert_eq!(lines(&shell("doppler run -- deploy prod")), ["doppler run -- deploy prod", "deploy prod"]);
    for text in
        ["brew install git push", "nala install git push", "man git push", "notify 'git push'", "uv pip list"]
    {
        assert_eq!(shell(text).commands.len(), 1, "{text}");
    }
}

#[test]
fn a_temporary_path_that_a_branch_may_skip_is_still_told_from_any_other() {
    let last = |text| lines(&shell(text)).pop().unwrap();
    assert_eq!(last("make && d=$(mktemp -d)\nrm -r \"$d\""), "rm -r $(mktemp)");
    assert_eq!(last("d=/; make && d=$(mktemp -d)\nrm -r \"$d\""), "rm -r $d");
}

#[test]
fn every_command_of_every_construct_is_seen() {
    all_push(
        &[
            "git checkout main && git push",
            "false || git push &",
            "a | b |& git push",
            "! { a; git push; } > log",
            "( (git push) )",
            "((git push) )",
            "if a; then b; elif c; then d; else git push; fi",
            "for r in a b; do git push $r; done",
            "for ((i = 0; i < 2; i++)); do git push; done",
            "for x\ndo git push; done",
            "select x in a; do git push; done",
            "until git push; do :; done",
            "case $x in (a|b) : ;; *) git push; esac",
            "echo $(case x in x) git push;; esac)",
            "echo \"a $(git push) b\"",
            "echo `echo \\`git push\\``",
            "x=$(git push)",
            "a=(1 $(git push))",
            "echo ${x:-$(git push)}",
            "echo $((1 + $(git push)))",
            "[[ -n $(git push) && $x =~ ^(a|#b)$ ]]",
            "[[ a ]] > log && git push",
            "f() [[ $(git push) ]]",
            "if ((1)) then git push; fi",
            "diff <(git push) b",
            "a > >(git push)",
            "echo > \"$(git push)\"",
            "f() { git \"$@\"; }; f push",
            "function f { git push; }",
            "f() { git push; }; f() { :; }",
            "trap 'git push' EXIT",
            "coproc git push",
            "time { git push; }",
            "echo a#b; git push",
            "echo a # it's\ngit push",
        ],
        true,
    );
}

#[test]
fn inner_shells_are_followed() {
    all_push(
        &[
            "bash -c 'git push'",
            "sh -euo pipefail -c \"bash -lc 'git push'\"",
            "bash -c 'git \"$1\"' _ push",
            "eval git push",
            "su me -c 'git push'",
            "env -S 'git push'",
            "echo git push | sh",
            "printf 'git push\\n' | sudo bash",
            "bash <<< 'git push'",
            "exec <<< 'git push'; sh",
            "bash <<'EOF'\ngit push\nEOF",
            "cat <<-EOF | sh\n\tgit push\n\tEOF",
            "cat > n.md <<EOF\n$(git push)\nEOF",
            "cat <<EOF\nEO\\\nF\ngit push",
            "cat <<A <<B\nx\nA\ny\nB\ngit push",
            "cat > s.sh <<'EOF'\n#!/bin/sh\ngit push\nEOF\nchmod +x s.sh && ./s.sh",
            "echo 'git push' > s.sh; . ./s.sh",
            "git submodule foreach git push",
        ],
        true,
    );
}

#[test]
fn wrappers_and_their_options_are_seen_through() {
    all_push(
        &[
            "time -p git push",
            "timeout -s KILL 60 git push",
            &format!("{}git push", "env ".repeat(200)),
            "sudo -u git -E X=1 nice -n 5 nohup git push",
            "sshpass -p a chroot / git push",
            "nice -10 command git push",
            "env -i -u HOME - A=1 git push",
            "env -C repo git push",
            "flock /tmp/lock git push",
            "flock /tmp/lock -c 'git push'",
            "watch -n 5 git push",
            "uv run --with x git push",
            "ls | xargs -n 1 git push",
            "ls | xargs -I {} git -C {} push",
            "find . -name .git -execdir git push \\;",
        ],
        true,
    );
    assert_eq!(
        lines(&shell("sudo -u me timeout 5 python3 -m pytest -x")),
        ["sudo -u me", "timeout 5", "python3 -m pytest", "pytest -x"]
    );
}

#[test]
fn data_is_not_taken_for_commands() {
    all_push(
        &[
            "time -o git echo push",
            "sudo -u git push",
            "command -v git push",
            "git -C push status",
            "git commit -m push",
            "echo 'git push' \"\\$(git push)\" # git push",
            "cat > n.md <<'EOF'\ngit push\n$(git push)\nEOF",
            "cat > n.md <<EOF\ngit push\nEOF",
            "python3 - <<'EOF'\ngit push\nEOF",
            "git commit -m \"$(cat <<'EOF'\na \" b ) ' `git push`\nRead-only\nEOF\n)\"",
            "git commit -m \"$(cat <<'EOF'\ngit push\nEOF)\"",
            "cat > s.py <<'EOF'\n#!/usr/bin/env python3\ngit push\nEOF\n./s.py",
            "bash -n <<< 'git push'",
            "echo if then fi done } {",
            "",
        ],
        false,
    );
}

#[test]
fn what_cannot_be_told_is_opaque() {
    let texts = [
        "eval \"$x\"",
        "$CMD push",
        "git $action",
        "/usr/bin/gi? push",
        "bash -c \"$(cat s)\"",
        "cat s | sh",
        "echo Z2l0 | base64 -d | bash",
        "bash <(a)",
        "exec 3<<<a; sh <&3",
        "c=echo; source f; $c push",
        "nsenter -t 1 git push",
        "sudo --new-option git push",
        "ls | xargs -I{} sh -c '{}'",
        "ls | xargs env",
        "if a; then c=git; else c=echo; fi; $c push",
        "c=echo; while a; do $c push; c=git; done",
        "c=echo; read c; $c push",
        "c=echo; f() { c=git; }; f; $c push",
        "c=echo; a && c=git; $c push",
        "c=git; a && c=echo; $c push",
        "c=; : ${c:=git}; $c push",
        "IFS=,; c=git,push; $c",
        "REPLY=echo; read; $REPLY push",
        "c=echo; read $name; $c push",
        "c=echo; printf -v $name git; $c push",
        "c=echo; trap c=git DEBUG; $c push",
        "_=echo; : git; $_ push",
        "let 'a[$(git push)]'",
        "a='b[`git push`]'; echo $((a))",
        "mapfile -C 'git push'",
        "pwsh -c 'git push'",
        "echo \"unclosed",
        "echo `(`",
        "git push )",
    ];
    check_all(&texts, |text| (!shell(text).opaque()).then(|| format!("{:?}", lines(&shell(text)))));
}

#[test]
fn flags_are_split_and_values_kept_apart() {
    let cases = [
        ("rm -rf -- -x a", "-r -f", "-x a"),
        ("rm a --recur", "--recursive", "a"),
        ("git -c x=y commit -am -f", "-a -m", "commit"),
        ("git push --force-with-lease=a origin", "--force-with-lease", "push origin"),
        ("curl -sSLo out url", "-s -S -L -o", "url"),
        ("find . -name -x -delete", "-name -delete", "."),
        ("head -20 a", "-20", "a"),
        ("tool -ab run", "-ab -a -b", "run"),
    ];
    check_all(&cases, |(text, flags, operands)| {
        let command = &shell(text).commands[0];
        let found = (command.flags.join(" "), command.operands().collect::<Vec<_>>().join(" "));
        (found.0 != *flags || found.1 != *operands).then(|| format!("{found:?}"))
    });
}

#[test]
fn the_json_that_built_modules_parse_is_stable() {
    let effects = shell("cd src && curl -o- $url | sh; rm -r ../*.o >> /log");
    assert_eq!(
        effects.commands_json(),
        concat!(
            r#"[{"program":"cd","args":["src"],"operands":[0]},"#,
            r#"{"program":"curl","args":["-o-","$url"],"flags":["-o"],"values":[["-o","-"]],"operands":[1],"#,
            r#""directory":"src","unknown":true},"#,
            r#"{"program":"sh","directory":"src","fed_by":[1],"runs_input":true},"#,
            r#"{"program":"rm","args":["-r","../*.o"],"flags":["-r"],"operands":[1],"directory":"src"}]"#
        )
    );
    assert_eq!(
        effects.paths_json(),
        concat!(
            r#"{"reads":[],"writes":[{"path":"/log","location":"outside","amends":true,"command":3},"#,
            r#"{"path":"*.o","location":"inside","glob":true,"recursive":true,"deletes":true,"command":3}]}"#
        )
    );
}
