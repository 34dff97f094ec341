use serde_json::json;

use super::Script;

/// The commands, each with `?` if it may not have run, and then `…` if the script is opaque.
fn commands(source: &str) -> String {
    let script = Script::of(&source.replace("RUN", "tools.exec_command"));
    let known = script.calls.iter().filter_map(|call| Some((call.input["cmd"].as_str()?, call.is_certain)));
    let words = known.map(|(command, is_certain)| format!("{command}{}", if is_certain { "" } else { "?" }));
    Vec::from_iter(words.chain(script.is_opaque.then(|| "…".into()))).join(" | ")
}

#[test]
fn commands_are_followed_through_variables_lists_and_functions() {
    for (source, expected) in [
        ("// @exec: {}\nconst r = await RUN({cmd: 'a', \"n\": 1_000}); text(r.output)", "a"),
        (r#"RUN({cmd: "\x61\u0062\u{63}\"\\ \ud83d\ude00"})"#, "abc\"\\ 😀"),
        ("const d = 'x', cmd = `ls ${d + 1} $HOME`\nawait RUN({cmd})", "ls x1 $HOME"),
        (r"RUN({cmd: String.raw`a\nb`})", r"a\nb"),
        ("await Promise.all(['a', 'b'].map(async (cmd, i) => await RUN({cmd: cmd + i})))", "a0 | b1"),
        (
            "const base = {cmd: 'a'}; for (const [, c] of [[1, 'b']]) RUN({...base, cmd: c}); RUN(base)",
            "b | a",
        ),
        (
            "const all = ['a']; all.push('b'); for (let i = 0; i < all.length; i++) RUN({cmd: all[i]})",
            "a | b",
        ),
        ("go('a'); function go(cmd, flag = ' -v') { return RUN({cmd: cmd + flag}) }", "a -v"),
        (
            r#"const q = s => "'" + s.replaceAll("'", "") + "'"; RUN({cmd: ['rm', q("a'b")].join(' ')})"#,
            "rm 'ab'",
        ),
        ("let c = 'a'; c += 'b'; { let c = 'z' } tools['exec_command']({cmd: c})", "ab"),
        ("try { await RUN({cmd: 'a'}) } catch (e) { await RUN({cmd: 'b'}) }", "a | b?"),
        ("const r = await RUN({cmd: 'a'}); if (r.exit_code !== 0) exit(); RUN({cmd: 'b'})", "a | b?"),
        (
            "let r = await RUN({cmd: 'a'}); while (r.session_id) r = await tools.write_stdin({session_id: r.session_id})",
            "a",
        ),
        ("text(ALL_TOOLS.filter(x => /to[/]ols|'/.test(x.name))) /* RUN({cmd: 'a'}) */; 'RUN()'", ""),
    ] {
        assert_eq!(commands(source), expected, "{source}");
    }
}

#[test]
fn what_cannot_be_worked_out_makes_the_script_opaque() {
    for (source, expected) in [
        ("const r = await RUN({cmd: 'a'}); RUN({cmd: `rm ${r.output}`})", "a | …"),
        ("RUN({cmd: 'a', workdir: load('folder')})", "a | …"),
        ("RUN({cmd: 'a', ...load('more')})", "…"),
        ("let c = 'a'; if (load('x')) c = 'b'; RUN({cmd: c})", "…"),
        ("var c = 'a'; if (load('x')) { var c = 'b' } RUN({cmd: c})", "…"),
        ("let c = 'a'; for (const x of load('x')) { RUN({cmd: c}); c = x }", "…"),
        ("const pick = () => { if (load('x')) return 'b'; return 'a' }; RUN({cmd: pick()})", "…"),
        ("const a = {cmd: 'a'}; [a].find(x => x).cmd = 'b'; RUN(a)", "a | …"),
        ("const a = {cmd: 'a'}; Object.assign(a, load('x')); RUN(a)", "…"),
        ("const go = cmd => RUN({cmd}); go('a'); [go].at(0)('b')", "a | …"),
        ("const {exec_command} = tools; exec_command({cmd: 'a'})", "…"),
        ("tools[load('x')]({cmd: 'a'})", "…"),
        ("globalThis['to' + 'ols'].exec_command({cmd: 'a'})", "…"),
        ("eval(load('x'))", "…"),
        ("switch (1) { case 1: RUN({cmd: 'a'}) }", "…"),
        ("RUN({cmd: 'a", "…"),
    ] {
        assert_eq!(commands(source), expected, "{source}");
    }
}

#[test]
fn a_script_past_a_limit_is_opaque() {
    let nested =
        ["(", "[", "{", "`${", "!", "a.b(", "x=>", "if(a)", "({["].map(|opening| opening.repeat(10_000));
    let endless = ["while (true) {}", "const f = () => f(); f()", "let s = 'ab'; while (1) s += s"];
    let cyclic = ["const a = []; a.push(a); text(a)", "let j = load(); while (1) j = JSON.stringify(j)"];
    let long = format!("a{}", ".b".repeat(10_000));
    for source in nested.iter().map(String::as_str).chain(endless).chain(cyclic).chain([&*long]) {
        assert!(Script::of(source).is_opaque, "{source:.40}");
    }
}

#[test]
fn printed_text_is_traced_to_the_call_that_it_came_from() {
    let both = "const [a, b] = await Promise.all([tools.exec_command({}), tools.exec_command({})]);";
    let whole = r#"{"exit_code":1,"output":"x"}"#;
    for (printing, texts, expected) in [
        ("text(b); text(a.output)", vec![whole, whole], json!([[whole, null], ["x", 1]])),
        ("[a, b].forEach(r => text(JSON.stringify(r)))", vec![whole, "…"], json!([["x", 1], [null, null]])),
        ("text({n: 1, ...b})", vec![whole], json!([[null, null], ["x", 1]])),
        ("text([a.exit_code, {o: b.output}])", vec![r#"[2,{"o":"y"}]"#], json!([[null, 2], ["y", null]])),
        (
            "text(`A=${a.exit_code}\n${a.output}\nB\n` + b.output)",
            vec!["A=3\nx\ny\nB\nz"],
            json!([["x\ny", 3], ["z", null]]),
        ),
        ("text(a.output + '\\n' + b.output)", vec!["x\ny\nz"], json!([[null, null], [null, null]])),
        ("if (a.output) text(a); text(b)", vec![whole], json!([[null, null], [null, null]])),
        ("text(`${a.exit_code ?? 0}`)", vec!["0"], json!([[null, null], [null, null]])),
    ] {
        let texts: Vec<_> = texts.into_iter().map(String::from).collect();
        let results = Script::of(&format!("{both}{printing}")).results(&texts);
        let found: Vec<_> = results.into_iter().map(|result| (result.output, result.exit_code)).collect();
        assert_eq!(json!(found), expected, "{printing}");
    }
}
