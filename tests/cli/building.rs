//! Building what an agent wrote.

use std::time::Duration;

use sprag_toolchain::{Error, Source, Toolchain};

use crate::support::{Project, cache, demo};

fn rule(body: &str) -> String {
    format!(
        "use sprag_sdk::*;\n\n#[rule]\nfn judge(_call: &Call, _history: &History) -> Verdict {{\n    {body}\n}}\n"
    )
}

#[test]
fn a_compile_error_points_at_the_users_own_file_and_line() {
    let project = Project::bare();
    project
        .write("rules/wrong.rs", rule("Verdict::Maybe"))
        .run(&["build", "rules/wrong.rs"])
        .exits(1)
        .says("--> rules/wrong.rs:5:14")
        .says("Maybe");
    project
        .write("bare.rs", "fn judge() {}")
        .run(&["build", "bare.rs"])
        .exits(1)
        .says("no `#[rule]` or `#[checker]`");
    project.run(&["build", "missing.rs"]).exits(1).says("missing.rs");
}

#[test]
fn a_source_can_read_no_outside_file_or_variable() {
    let project = Project::bare();
    let marker = project.write("marker.rs", "the_markers_content !!").path("marker.rs");
    let marker = marker.display();
    let bodies = [
        format!("Verdict::deny(include_str!(\"{marker}\"))"),
        format!("include!(\"{marker}\")"),
        format!("#[path = \"{marker}\"] mod outside; Verdict::Allow"),
        "Verdict::deny(include_str!(\"marker.rs\"))".to_owned(),
        "Verdict::deny(include_bytes!(\"/etc/ld.so.cache\").len().to_string())".to_owned(),
        "Verdict::deny(env!(\"MARKER\"))".to_owned(),
        "Verdict::deny(option_env!(\"MARKER\").unwrap_or(\"unset\"))".to_owned(),
    ];
    for body in bodies {
        let mut command = project.write("leak.rs", rule(&body)).command(&["build", "leak.rs"]);
        let finished =
            crate::support::Finished::from(command.env("MARKER", "the_markers_content").output().unwrap())
                .exits(1);
        assert!(
            !finished.stderr.contains("the_markers_content") && !project.path("leak.wasm").exists(),
            "{body}"
        );
    }
}

#[test]
fn a_folder_brings_its_data_and_its_build_files_never_run() {
    let project = Project::with_refunds();
    let body = "Verdict::deny(format!(\"{} {}\", words::FIRST, std::fs::read_to_string(\"/module/data/second.txt\").unwrap()))";
    project
        .write("m/rule.rs", format!("mod words;\n{}", rule(body)))
        .write("m/data/second.txt", "at run time");
    project
        .write("m/words.rs", "pub const FIRST: &str = include_str!(\"data/first.txt\");")
        .write("m/data/first.txt", "built in,");
    let ran = project.path("ran");
    project
        .write("m/build.rs", format!("fn main() {{ std::fs::write({ran:?}, \"\").unwrap() }}"))
        .write("m/Cargo.toml", "not toml");
    for folder in ["m", "."] {
        project
            .write(&format!("{folder}/.cargo/config.toml"), "not toml")
            .write(&format!("{folder}/rust-toolchain.toml"), "not toml");
    }
    project.run(&["replay", "m"]).exits(3).says("built in, at run time");
    assert!(!ran.exists());
}

#[test]
fn a_build_that_never_ends_is_stopped() {
    let project = Project::bare();
    project.write("slow.rs", format!("#![allow(long_running_const_eval)]\n{}", rule("const { loop {} }")));
    let mut toolchain = Toolchain::new(&cache().join("rust"));
    toolchain.limits.time = Duration::from_secs(2);
    let built = toolchain.build(&Source::read(&project.path("slow.rs")).unwrap());
    assert!(matches!(built, Err(Error::Limit(_))), "{built:?}");
}

#[test]
fn the_same_source_gives_the_same_digest_in_any_folder() {
    let project = Project::bare();
    let digest = |path: &str, unused: &str| {
        // A new cache with only the SDK in it, so that the compiler really runs again.
        let own_cache = project.path(unused);
        std::fs::create_dir(&own_cache).unwrap();
        let source = Source::read(&project.write(path, rule("panic!()")).path(path)).unwrap();
        Toolchain::new(&cache().join("rust")).build(&source).unwrap();
        for sdk in std::fs::read_dir(cache().join("rust"))
            .unwrap()
            .flatten()
            .filter(|entry| entry.file_name().to_string_lossy().starts_with("sdk-"))
        {
            std::os::unix::fs::symlink(sdk.path(), own_cache.join(sdk.file_name())).unwrap();
        }
        Toolchain::new(&own_cache).build(&source).unwrap()
    };
    let (one, other) = (digest("a/same.rs", "cache one"), digest("b/deeper and spaced/same.rs", "cache two"));
    assert_eq!(one.digest(), other.digest());
    let home = std::env::home_dir().unwrap().join("").display().to_string();
    assert!(!String::from_utf8_lossy(one.bytes()).contains(&home));
}

#[test]
fn a_built_module_is_proposed_as_a_file() {
    let project = Project::checked();
    let built = project.json(&["build", &demo("refund-once.rs"), "-o", "once.wasm"], 0);
    let bytes = std::fs::read(project.path("once.wasm")).unwrap();
    assert_eq!(built["digest"], sprag_model::Digest::of(&bytes).to_string());
    assert_eq!(project.json(&["propose", "once.wasm"], 0)["digest"], built["digest"]);
    project.run(&["show", "once"]).exits(0).says("refunded already").says("built elsewhere");

    project
        .write("cut.wasm", &bytes[..bytes.len() / 2])
        .run(&["propose", "cut.wasm"])
        .exits(1)
        .says("cut short");
    project
        .write("core.wasm", b"\0asm\x01\0\0\0")
        .run(&["propose", "core.wasm"])
        .exits(1)
        .says("not a component");
}

#[test]
fn a_rule_that_faults_is_rejected_with_its_message() {
    let project = Project::checked();
    project.write("panics.rs", rule("panic!(\"no such order\")"));
    project
        .run(&["propose", "panics.rs"])
        .exits(3)
        .says("faults on 18 episodes")
        .says("no such order")
        .says("panics.rs:5");
}
