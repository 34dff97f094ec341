//! Stands in for each host. It runs what `sprag install` wrote, sends payloads of the documented shape, and
//! reads only those fields of a reply that the host does.

use std::io::{BufRead, BufReader, Seek, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::live::agent::merged;
use crate::support::{Finished, Project, beside, repository};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Client {
    ClaudeCode,
    Codex,
    Gemini,
    Cursor,
    CopilotCli,
    VsCode,
    Opencode,
}

use Client::{ClaudeCode, Codex, CopilotCli, Cursor, Gemini, Opencode, VsCode};

impl Client {
    pub const ALL: [Self; 7] = [ClaudeCode, Codex, Gemini, Cursor, CopilotCli, VsCode, Opencode];

    pub fn host(self) -> &'static str {
        ["claude-code", "codex", "gemini", "cursor", "copilot", "copilot", "opencode"][self as usize]
    }

    pub fn settings_file(self) -> &'static str {
        self.host().parse::<sprag_hosts::Host>().unwrap().settings_file()
    }

    /// The host's name for an event of Claude Code's.
    fn event(self, name: &'static str) -> &'static str {
        let names = match self {
            Gemini => ["BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent"],
            Cursor => ["beforeSubmitPrompt", "preToolUse", "postToolUse", "stop"],
            _ => return name,
        };
        let at =
            ["UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"].iter().position(|own| *own == name);
        at.map_or(name, |at| names[at])
    }
}

/// What a host makes of a reply.
#[derive(Debug, Default, PartialEq)]
pub struct Heard {
    /// The reason that the agent is given.
    pub denied: Option<String>,
    pub asked: Option<String>,
    pub sent_back: Option<String>,
    pub context: Option<String>,
    pub shown_to_user: Option<String>,
}

pub struct Session<'a> {
    pub client: Client,
    pub id: String,
    project: &'a Project,
    /// The fields that name the last call.
    last_call: Value,
    calls: u32,
    plugin: Option<(Child, BufReader<ChildStdout>)>,
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

impl<'a> Session<'a> {
    /// Installs the hook first.
    pub fn new(project: &'a Project, client: Client) -> Self {
        project.run(&["install", client.host()]).exits(0);
        Self::installed(project, client)
    }

    pub fn installed(project: &'a Project, client: Client) -> Self {
        let plugin = (client == Opencode).then(|| {
            let mut node = beside(project, "node");
            node.arg(repository("tests/hosts/opencode.mjs")).stdin(Stdio::piped()).stdout(Stdio::piped());
            let mut child = node.spawn().expect("this test needs node");
            let replies = BufReader::new(child.stdout.take().unwrap());
            (child, replies)
        });
        Self { client, id: format!("{client:?}"), project, last_call: json!({}), calls: 0, plugin }
    }

    pub fn events(&self) -> Vec<Value> {
        let episode = format!("{}/{}", self.client.host(), self.id);
        self.project.json(&["show", &episode], 0)["events"].as_array().unwrap().clone()
    }

    /// Calls a hook of opencode's plugin.
    pub fn plugin(&mut self, hook: &str, input: Value, output: Value) -> Value {
        let (child, replies) = self.plugin.as_mut().unwrap();
        let request =
            json!({"hook": hook, "input": merged(json!({"sessionID": self.id}), input), "output": output});
        writeln!(child.stdin.as_mut().unwrap(), "{request}").unwrap();
        serde_json::from_str(&replies.lines().next().unwrap().unwrap()).unwrap()
    }

    pub fn send(&self, event: &'static str, fields: Value) -> Heard {
        let (event, cwd) = (self.client.event(event), self.project.path(""));
        let common = match self.client {
            ClaudeCode | Codex => json!({"session_id": self.id, "cwd": cwd, "permission_mode": "default"}),
            Cursor => json!({"conversation_id": self.id, "cursor_version": "3", "workspace_roots": [cwd]}),
            _ => json!({"session_id": self.id, "cwd": cwd, "timestamp": "2026-09-03T08:26:09Z"}),
        };
        let settings = std::fs::read(self.project.path(self.client.settings_file())).unwrap();
        let entry = &serde_json::from_slice::<Value>(&settings).unwrap()["hooks"][event][0];
        let mut shell = beside(self.project, "sh");
        shell.args(["-c", entry["command"].as_str().or(entry["hooks"][0]["command"].as_str()).unwrap()]);
        let payload = merged(merged(common, json!({"hook_event_name": event})), fields);
        // Through a pipe, writing would fail where the command ends without reading.
        let mut input = tempfile::tempfile().unwrap();
        input.write_all(payload.to_string().as_bytes()).and_then(|()| input.rewind()).unwrap();
        self.hear(event, &Finished::from(shell.stdin(input).output().unwrap()).exits(0).stdout)
    }

    fn hear(&self, event: &str, printed: &str) -> Heard {
        let (progress, printed) = match printed.split_once('\n') {
            Some((first, rest)) if self.client == CopilotCli && !rest.is_empty() => (first, rest),
            _ => ("null", printed),
        };
        let [progress, reply]: [Value; 2] =
            [progress, printed].map(|line| serde_json::from_str(line).unwrap());
        let (nested, is_stop) = (&reply["hookSpecificOutput"], event == self.client.event("Stop"));
        assert!(nested.is_null() || nested["hookEventName"] == event, "{reply}");
        let when = |fields: &Value, key: &str, value: &str, reason: &str| {
            text(&fields[reason]).filter(|_| fields[key] == value)
        };
        let (own, stop) = (
            if self.client == CopilotCli { &reply } else { nested },
            if self.client == VsCode { nested } else { &reply },
        );
        let common = Heard {
            denied: when(
                own,
                "permissionDecision",
                "deny",
                if self.client == VsCode { "additionalContext" } else { "permissionDecisionReason" },
            ),
            asked: when(own, "permissionDecision", "ask", "permissionDecisionReason"),
            sent_back: when(stop, "decision", "block", "reason"),
            context: text(&own["additionalContext"]),
            shown_to_user: text(if self.client == CopilotCli {
                &progress["message"]
            } else {
                &reply["systemMessage"]
            }),
        };
        match self.client {
            Gemini if is_stop => Heard { sent_back: when(&reply, "decision", "deny", "reason"), ..common },
            Gemini => Heard { denied: when(&reply, "decision", "deny", "reason"), ..common },
            Cursor => Heard {
                denied: when(&reply, "permission", "deny", "agent_message"),
                sent_back: text(&reply["followup_message"]),
                context: text(&reply["additional_context"]),
                ..Heard::default()
            },
            _ => common,
        }
    }

    pub fn prompt(&mut self, prompt: &str) -> Heard {
        if self.client != Opencode {
            return self.send("UserPromptSubmit", json!({"prompt": prompt}));
        }
        self.plugin("chat.message", json!({}), json!({"parts": [{"type": "text", "text": prompt}]}));
        Heard::default()
    }

    pub fn call(&mut self, tool: &str, input: Value) -> Heard {
        self.calls += 1;
        let id = format!("call-{}", self.calls);
        self.last_call = match self.client {
            Opencode => json!({"tool": tool, "callID": id}),
            Gemini | CopilotCli => json!({"tool_name": tool, "tool_input": input}),
            _ => json!({"tool_name": tool, "tool_input": input, "tool_use_id": id}),
        };
        if self.client != Opencode {
            return self.send("PreToolUse", self.last_call.clone());
        }
        let seen = self.plugin("tool.execute.before", self.last_call.clone(), json!({"args": input}));
        Heard { denied: text(&seen["error"]), ..Heard::default() }
    }

    pub fn shell(&mut self, command: &str) -> Heard {
        let tools = ["Bash", "Bash", "run_shell_command", "Shell", "Bash", "run_in_terminal", "bash"];
        self.call(tools[self.client as usize], json!({"command": command}))
    }

    pub fn write(&mut self, file: &str, content: &str) -> Heard {
        let path = self.project.path(file);
        let patch = format!("*** Begin Patch\n*** Add File: {}\n+{content}\n*** End Patch", path.display());
        match self.client {
            ClaudeCode | Cursor => self.call("Write", json!({"file_path": path, "content": content})),
            Codex => self.call("apply_patch", json!({"command": patch})),
            Gemini => self.call("write_file", json!({"file_path": path, "content": content})),
            CopilotCli => self.call("Write", json!({"path": path, "file_text": content})),
            VsCode => self.call("create_file", json!({"filePath": path, "content": content})),
            Opencode => self.call("write", json!({"filePath": path, "content": content})),
        }
    }

    /// Reports that the last call, a command, has exited.
    pub fn exit(&mut self, code: i64) -> Heard {
        let fields = match (self.client, code) {
            (ClaudeCode, 0) => json!({"tool_response": {"stdout": "out", "stderr": ""}}),
            (ClaudeCode, _) => {
                let error = json!({"error": format!("Exit code {code}\nout")});
                return self.send("PostToolUseFailure", merged(self.last_call.clone(), error));
            }
            (Codex, _) | (VsCode, 0) => json!({"tool_response": "out"}),
            (Gemini, _) => {
                let text =
                    format!("<untrusted_context>\nOutput: out\nExit Code: {code}\n</untrusted_context>");
                json!({"tool_response": {"llmContent": text}})
            }
            (Cursor, _) => json!({"tool_output": json!({"output": "out", "exitCode": code}).to_string()}),
            (CopilotCli, _) => {
                let text = format!("out\n<exited with exit code {code}>");
                json!({"tool_result": {"result_type": "success", "text_result_for_llm": text}})
            }
            (VsCode, _) => json!({"tool_response": format!("out\n\nCommand exited with code {code}")}),
            (Opencode, _) => {
                let result = json!({"output": "out", "metadata": {"exit": code}});
                let seen = self.plugin("tool.execute.after", self.last_call.clone(), result);
                let added = seen["output"]["output"].as_str().unwrap().strip_prefix("out\n\n");
                return Heard { context: added.map(str::to_owned), ..Heard::default() };
            }
        };
        self.send("PostToolUse", merged(self.last_call.clone(), fields))
    }

    /// Reports that the last call has ended in this error.
    pub fn fail(&mut self, error: &str, is_interrupt: bool) {
        if self.client == Opencode {
            let state = json!({"status": "error", "error": error});
            let part = json!({"type": "tool", "sessionID": self.id, "callID": self.last_call["callID"], "state": state});
            self.plugin(
                "event",
                json!({"event": {"type": "message.part.updated", "properties": {"part": part}}}),
                json!({}),
            );
        } else {
            let event = if self.client == Cursor { "postToolUseFailure" } else { "PostToolUseFailure" };
            self.send(
                event,
                merged(self.last_call.clone(), json!({"error": error, "is_interrupt": is_interrupt})),
            );
        }
    }

    pub fn stop(&mut self) -> Heard {
        match self.client {
            Opencode => {
                let idle = json!({"event": {"type": "session.idle", "properties": {"sessionID": self.id}}});
                let seen = self.plugin("event", idle, json!({}));
                Heard {
                    sent_back: text(&seen["prompt"]),
                    shown_to_user: text(&seen["toast"]),
                    ..Heard::default()
                }
            }
            CopilotCli => self.send("Stop", json!({"stop_reason": "end_turn"})),
            _ => self.send("Stop", json!({})),
        }
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        // `wait` first closes the child's input, which ends it.
        _ = self.plugin.as_mut().map(|(child, _)| child.wait());
    }
}
