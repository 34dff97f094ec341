//! Every command that writes, each in a project that can be put back as it was just before.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use sprag_model::Digest;
use sprag_store::Store;
use tempfile::TempDir;

use crate::support::{Finished, Project, beside, demo, episode};

/// Each is a script that prepares, and the arguments of the command that is then disturbed.
pub const WRITES: &[(&str, &str)] = &[
    ("rm -r sprag.toml ../.local", "init"),
    ("", "import more.jsonl --labels labels.csv"),
    ("", "label damaged-1 fail --bad 1"),
    ("echo p > keys", "review --no-starters < keys"),
    ("", "config set min_protected 3"),
    ("", "forget private"),
    ("", "propose refund-once.rs"),
    ("", "promote skill.md --reason test"),
    ("", "retire refund-matches --reason test"),
    ("", "rollback"),
    ("", "envelope apply envelope.toml"),
    ("", "track skill.md"),
    ("", "install claude-code"),
    ("sprag hook claude-code < call-1", "hook claude-code < call-2"),
    ("sprag hook claude-code < call-1", "hook claude-code < end"),
    // A run that has long been silent is filed by the next command.
    ("sprag hook claude-code < call-1; find ../.local -type f -exec touch -t 202001010000 {} +", "log"),
    ("", "key new other"),
    ("", "export -o bundle --key k"),
    (
        "sprag promote skill.md --reason test; sprag export -o bundle --key k; rm -r ../.local; sprag init",
        "pull bundle --trust k.pub --texts texts",
    ),
    ("sprag import more.jsonl", "gc"),
    ("", "backup copy"),
    ("sprag backup copy; rm -r ../.local", "restore copy"),
    ("sprag backup copy; sprag rollback", "restore copy --replace"),
    ("", "verify --recompute --sign head --key k"),
    ("", "report --no-starters"),
    ("", "show private --extract out"),
    ("", "episodes --jsonl --workspaces out"),
    ("sprag shard split refund-once.rs | sprag shard work > answers", "shard merge answers"),
    ("sprag shard collect > collected; rm -r ../.local; sprag init", "shard gather collected"),
    ("insisted_on", "label claude-code/s pass"),
    ("edited_by dontAsk; sprag hook claude-code < result", "hook claude-code < stop"),
    ("edited_by default", "hook claude-code < result"),
    ("edited_by dontAsk; stopped", "promote notes@$(cat version)"),
    ("with_tests; sprag track tests --run 'sh tests/a'; rm tests/a; touch tests/b", "track --accept tests"),
    ("to_set_up", "setup --yes --host codex --run true"),
    ("to_set_up; sprag setup --yes --host codex --run true", "setup --undo"),
];

/// The steps that preparations share. `event` writes a hook's payload to a file.
const STEPS: &str = r#"
    event() { echo "{\"session_id\": \"s\", \"cwd\": \"$PWD\", \"hook_event_name\": \"$2\" $3}" > $1; }
    call() { event $1 $2 ", \"tool_use_id\": \"$3\", \"tool_name\": \"$4\", \"tool_input\": $5 $6"; }
    insisted_on() {
        SPRAG_ROLE=proposer sprag forbid 'pip install' > /dev/null
        for id in 1 2; do call pip PreToolUse $id Bash '{"command": "pip install a"}'; sprag hook claude-code < pip; done
        call pip PostToolUse 2 Bash {}; sprag hook claude-code < pip; sprag hook claude-code < end
    }
    edited_by() {
        echo Look. > notes.md; sprag track notes.md
        input="{\"file_path\": \"$PWD/notes.md\", \"content\": \"Guess.\"}"
        call write PreToolUse 1 Write "$input" ", \"permission_mode\": \"$1\""; call result PostToolUse 1 Write {}
        event stop Stop; sprag hook claude-code < write; printf Guess. > notes.md
    }
    stopped() {
        for event in result stop end; do sprag hook claude-code < $event; done
        sprag review --json --no-starters | grep -o '"version":"[0-9a-f]*"' | head -1 | cut -d'"' -f4 > version
    }
    with_tests() { mkdir tests; echo true > tests/a; }
    to_set_up() {
        rm -r sprag.toml ../.local; git init -q --template=; with_tests; echo Be brief. > AGENTS.md
        for skill in a b; do mkdir -p .claude/skills/$skill; echo $skill > .claude/skills/$skill/SKILL.md; done
        echo 'print("fine")' > check.py
    }
"#;

/// Waits for the work that a command has left to a process in the background.
pub const IDLE: &str =
    r#"while grep -qsa "$HOME/[.]local.*background" /proc/[0-9]*/cmdline; do sleep 0.05; done"#;

const START: &str =
    "sprag init; sprag import support.jsonl private.jsonl; sprag propose refund-matches.rs; sprag key new k";
/// Only the episode `private` holds it.
const PRIVATE: &str = "for-no-other-eyes";

pub struct Stage {
    project: Project,
    /// Copies of the home folder.
    copies: TempDir,
}

impl Stage {
    pub fn new() -> Self {
        let project = Project::bare();
        for file in ["support.jsonl", "refund-matches.rs", "refund-once.rs"] {
            project.write(file, std::fs::read(demo(file)).unwrap());
        }
        let said = json!({"type": "user", "text": PRIVATE});
        let private = |times| json!({"name": "private", "reference": {"refund": 0}, "workspace": "files", "events": vec![&said; times]});
        let more = (0..40).map(|n| episode(&format!("e{n}"), None, &[("t", json!("x".repeat(5_000)))]));
        project
            .write("private.jsonl", format!("{}\n", private(1)))
            .write("more.jsonl", more.chain([private(2)]).map(|one| format!("{one}\n")).collect::<String>())
            .write("labels.csv", "e1,pass\n")
            .write("files/a.txt", "a")
            .write("files/b/c.txt", "c")
            .write("skill.md", "Look the order up first.\n")
            .write("envelope.toml", "[tools]\nget_order = {}\nrefund = {}\n");
        for (file, event) in [("call-1", "PreToolUse"), ("call-2", "PreToolUse"), ("end", "SessionEnd")] {
            let payload = json!({
                "session_id": "s", "cwd": project.path(""), "hook_event_name": event,
                "tool_name": "get_order", "tool_input": {}, "tool_use_id": file,
            });
            project.write(file, payload.to_string());
        }
        let stage = Self { project, copies: tempfile::tempdir().unwrap() };
        stage.run(START).exits(0);
        stage.keep("start");
        stage
    }

    /// A script in which `sprag` is the program under test, and `$COPIES` is where copies are kept.
    pub fn shell(&self, script: &str) -> Command {
        let mut shell = beside(&self.project, "sh");
        shell.env("COPIES", self.copies.path()).env_remove("CLAUDE_PROJECT_DIR");
        shell.args(["-ec", &format!("{STEPS}{script}")]);
        shell.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        shell
    }

    pub fn run(&self, script: &str) -> Finished {
        self.shell(script).output().unwrap().into()
    }

    pub fn keep(&self, copy: &str) {
        self.run(&format!(r#"rm -rf "$COPIES/{copy}"; cp -a "$HOME" "$COPIES/{copy}""#)).exits(0);
    }

    pub fn put_back(&self, copy: &str) {
        self.run(&format!(r#"{IDLE}; cd /; rm -r "$HOME"; cp -a "$COPIES/{copy}" "$HOME""#)).exits(0);
    }

    /// Read directly, since any command would first file the runs that are over.
    pub fn head(&self) -> Option<Digest> {
        let mut stores = std::fs::read_dir(self.project.home().join(".local/share/sprag/stores")).ok()?;
        Some(Store::open(&stores.next()?.unwrap().path()).unwrap().log(Some(1)).unwrap()[0].hash)
    }

    /// Whether the store, or one that was set aside in it, is intact and still has this entry of the log.
    pub fn holds(&self, head: Digest) -> bool {
        let script = format!(
            r#"for store in ../.local/share/sprag/stores/*/ ../.local/share/sprag/stores/*/replaced-*; do
                   sprag --store "$store" verify --head {head} && exit
               done"#
        );
        self.run(&script).status == Some(0)
    }

    /// All that the commands are to change, but for what is random in it. Null where there is no store.
    pub fn state(&self) -> Result<Value, String> {
        let verified = self.project.run(&["verify", "--json"]);
        if verified.stderr.contains("run `sprag init`") {
            return Ok(Value::Null);
        } else if verified.status != Some(0) {
            return Err(format!("`verify` says {}", verified.stdout));
        }
        // An edit whose hook was cut off is weighed in the background.
        let mut status = crate::track::eventually(|| {
            let status = self.project.json(&["status"], 0);
            let edits = status["background"]["edits"].as_array().unwrap();
            let is_weighed = edits.iter().all(|edit| !edit["version"].is_null());
            is_weighed.then_some(status)
        });
        let store = PathBuf::from(status["store"].as_str().unwrap());
        // That also files its session early, and may weigh it a second time.
        let is_weighing = status["background"]["edits"] != json!([]);
        if is_weighing {
            sprag_live::file_running(&Store::open(&store).unwrap(), "claude-code/s").unwrap();
        }
        let [log, episodes, tracked] =
            ["log", "episodes", "track"].map(|command| self.project.json(&[command], 0));
        let each = |list: &Value, keys: &[&str]| -> Vec<Vec<Value>> {
            let fields = |one: &Value| keys.iter().map(|key| one[key].clone()).collect();
            list.as_array().unwrap().iter().map(fields).collect()
        };
        let mut log = each(&log, &["action", "decision"]);
        // A `track` that fails takes its entry back with a second one. What is tracked is compared instead.
        log.retain(|entry| entry[0] != "track");
        if is_weighing {
            log.retain(|entry| entry[0] != "record");
            log.dedup();
        }
        let running = sprag_live::running(&store).unwrap().into_iter().flat_map(|run| run.call_ids);
        // Drafts that a kill leaves behind are hidden, and no command reads them.
        let files = self.run(
            "find . -name '.sprag-draft-*' -prune -o -name '.tmp*' -prune -o -type f -exec wc -c {} + | sort",
        );
        let traces = self.run(&format!("grep -rq {PRIVATE} '{}'", store.display()));
        Ok(json!({
            "log": log,
            "episodes": each(&episodes, &["name", "label", "marks", "calls", "workspace"]),
            "active": status["active"].take(),
            "waiting": status["waiting"].take(),
            "tracked": each(&tracked["tracked"], &["name", "state"]),
            "suites": each(&tracked["suites"], &["name", "accepted"]),
            "to undo": self.run(&format!("cat '{}'/setup/*.json", store.display())).stdout,
            "running": running.collect::<BTreeSet<_>>(),
            "files": files.stdout,
            "traces": traces.status,
        }))
    }
}
