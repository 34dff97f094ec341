//! `[tools]` and `presets`.

use std::collections::BTreeMap;

use toml::de::DeValue;

use super::node::{MAX_TEXT_BYTES, Node, Parsed, each, entries};
use crate::envelope::{Effect, Tool, Use};
use crate::refusal::quoted;

pub type Tools = BTreeMap<String, Tool>;

pub const PRESETS: [(&str, &str); 8] = [
    ("claude-code", include_str!("../../presets/claude-code.toml")),
    ("codex", include_str!("../../presets/codex.toml")),
    ("gemini", include_str!("../../presets/gemini.toml")),
    ("cursor", include_str!("../../presets/cursor.toml")),
    ("copilot", include_str!("../../presets/copilot.toml")),
    ("vscode", include_str!("../../presets/vscode.toml")),
    ("opencode", include_str!("../../presets/opencode.toml")),
    ("files", include_str!("../../presets/files.toml")),
];

const KEYS: [&str; 16] = [
    "reads",
    "lists",
    "globs",
    "searches",
    "writes",
    "edits",
    "deletes",
    "moves",
    "patch",
    "contacts",
    "bytes",
    "repeats",
    "adds",
    "interpreter",
    "unseen",
    "approval",
];

pub fn read(presets: Option<Node>, own: Option<Node>) -> Parsed<Tools> {
    let own = entries(own)?;
    let mut tools = Tools::new();
    for node in presets.into_iter().flat_map(Node::items) {
        for (name, tool) in preset(node)? {
            let clashes = tools.get(&name).is_some_and(|earlier| *earlier != tool);
            if clashes && !own.iter().any(|entry| entry.key == name) {
                return Err(node.error(format!("two presets differ on `{name}`; declare it under `[tools]`")));
            }
            tools.insert(name, tool);
        }
        node.at_most(tools.len())?;
    }
    for entry in own {
        if entry.value.as_bool() != Some(false) {
            let own = tool(entry)?;
            // Asking for approval must not drop what a preset declares.
            let preset = tools.remove(entry.key).filter(|_| own.uses.is_empty());
            let approval = own.approval;
            tools.insert(name(entry, entry.key)?, Tool { approval, ..preset.unwrap_or(own) });
        } else if tools.remove(entry.key).is_none() {
            return Err(entry.unknown("preset tool", entry.key, tools.keys().map(String::as_str)));
        } else if let Some(wide) = tools.keys().find(|wide| overlap(wide, entry.key)) {
            return Err(entry.error(format!("`{wide}` would still grant {}", quoted(entry.key))));
        }
    }
    Ok(tools)
}

/// Whether two tool names, either of which may end in `*`, have a tool in common.
pub fn overlap(a: &str, b: &str) -> bool {
    let covers =
        |wide: &str, name: &str| wide.strip_suffix('*').is_some_and(|prefix| name.starts_with(prefix));
    a == b || covers(a, b) || covers(b, a)
}

pub fn name(node: Node, name: &str) -> Parsed<String> {
    if name.len() > MAX_TEXT_BYTES {
        return Err(node.error(format!("a tool's name may be at most {MAX_TEXT_BYTES} bytes long")));
    }
    if name.is_empty()
        || name.contains(char::is_control)
        || name.strip_suffix('*').unwrap_or(name).contains('*')
    {
        return Err(node.error(format!("{} is no tool name; `*` may only end one", quoted(name))));
    }
    Ok(name.to_owned())
}

/// `name`, or `name:prefix` for tools that a host sees under a prefix.
fn preset(node: Node) -> Parsed<Vec<(String, Tool)>> {
    let text = node.text()?;
    let (wanted, prefix) = text.split_once(':').unwrap_or((text, ""));
    let Some((preset, source)) = PRESETS.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted))
    else {
        return Err(node.unknown("preset", wanted, PRESETS.map(|(name, _)| name)));
    };
    let table = super::document(source)?;
    let read = |entry: Node| {
        Ok((
            name(node, &format!("{prefix}{}", entry.key))?,
            Tool { performed: preset == "files", ..tool(entry)? },
        ))
    };
    Node::root(source, &table).entries()?.into_iter().map(read).collect()
}

fn tool(node: Node) -> Parsed<Tool> {
    let mut tool = Tool::default();
    let fields = node.entries().map_err(|_| node.expected("a table such as `{}`, or `false`"))?;
    for &field in &fields {
        let pair = |keys: [&str; 2]| {
            let ([first, second], [first_key, second_key]) = (field.fields(keys)?, keys);
            Ok((
                field.required(first, first_key)?.argument()?,
                field.required(second, second_key)?.argument()?,
            ))
        };
        let uses = match field.key {
            "reads" => vec![Use::Reads(field.argument()?)],
            // The tool would ignore the name that is not its own, and take the working directory unseen.
            "lists" | "searches" if field.text()?.contains('|') => return Err(field.expected("one argument")),
            "lists" => vec![Use::Lists(field.argument()?)],
            "globs" => match pair(["folder", "pattern"])? {
                (folder, _) if folder.contains('|') => return Err(field.expected("given one `folder`")),
                (folder, pattern) => vec![Use::Globs { folder, pattern }],
            },
            "searches" => vec![Use::Searches(field.argument()?)],
            "writes" => vec![Use::Writes(field.argument()?)],
            "edits" => vec![Use::Edits(field.argument()?)],
            "deletes" => vec![Use::Deletes(field.argument()?)],
            "moves" => vec![pair(["from", "to"]).map(|(from, to)| Use::Moves { from, to })?],
            "patch" => vec![Use::Patch(field.argument()?)],
            "contacts" => vec![Use::Contacts(field.argument()?)],
            "bytes" => vec![Use::Bytes(field.argument()?)],
            "repeats" => vec![pair(["text", "when"]).map(|(text, when)| Use::Repeats { text, when })?],
            "adds" => {
                let adds = |it: Node| Ok(Use::Adds { quantity: it.key.into(), amount: it.argument()? });
                field.entries()?.into_iter().map(adds).collect::<Parsed<_>>()?
            }
            "interpreter" => vec![Use::Interpreter(field.argument()?)],
            "unseen" => each(Some(field), |item| {
                let effect = item.text()?;
                let unknown = |_| item.unknown("effect", effect, Effect::ALL.iter().map(|it| it.as_str()));
                effect.parse().map(Use::Unseen).map_err(unknown)
            })?,
            "approval" => {
                let &DeValue::Boolean(approval) = field.value else {
                    return Err(field.expected("true or false"));
                };
                tool.approval = approval;
                continue;
            }
            key => return Err(field.unknown("key", key, KEYS)),
        };
        tool.uses.extend(uses);
    }
    let among = |keys: &[&str]| fields.iter().filter(|field| keys.contains(&field.key)).count();
    let problem = if among(&["writes", "edits", "moves", "patch"]) > 1 {
        "may have only one of `writes`, `edits`, `moves` and `patch`"
    } else if among(&["patch"]) > 0 && tool.uses.len() > 1 {
        "has `patch`, which goes with no other key but `approval`"
    } else if among(&["repeats"]) > 0 && among(&["edits", "bytes"]) < 2 {
        "has `repeats`, which needs `edits` and `bytes`"
    } else {
        return Ok(tool);
    };
    Err(node.error(format!("{} {problem}", quoted(node.key))))
}
