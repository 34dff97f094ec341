//! The comment block in which a script says how it is to be run. Its form is PEP 723's:
//!
//! ```text
//! # /// script
//! # [tool.sprag]
//! # workspace = "/app"
//! # env = { TEST_DIR = "/app" }
//! # ///
//! ```

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::Spanned;

/// The sandbox has its own folders at these places.
const RESERVED: [&str; 4] = ["module", "tmp", "logs", "dev"];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Header {
    /// Where the script expects the workspace: an absolute path with no trailing slash.
    pub workspace: Option<String>,
    pub env: BTreeMap<String, String>,
    /// The script asks to run as a process, outside wasm.
    pub native: bool,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct HeaderError {
    /// In the script, counted from 1.
    pub line: usize,
    pub message: String,
}

/// Keys outside `tool.sprag` belong to other tools.
#[derive(Deserialize)]
struct Metadata {
    #[serde(default)]
    tool: Tools,
    workspace: Option<Spanned<toml::Value>>,
    env: Option<Spanned<toml::Value>>,
    native: Option<Spanned<toml::Value>>,
}

#[derive(Default, Deserialize)]
struct Tools {
    #[serde(default)]
    sprag: Settings,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    workspace: Option<Spanned<String>>,
    env: BTreeMap<String, Spanned<String>>,
    native: bool,
}

impl Header {
    /// Reads the header of a Python or shell script. A script without one gets the defaults.
    pub fn parse(source: &[u8]) -> Result<Self, HeaderError> {
        let source = String::from_utf8_lossy(source);
        let Some((first_line, text)) = block(source.trim_start_matches('\u{feff}'))? else {
            return Ok(Self::default());
        };
        let error = |offset: usize, message: &str| HeaderError {
            line: first_line + text.bytes().take(offset).filter(|&byte| byte == b'\n').count(),
            message: message.to_owned(),
        };
        let metadata: Metadata = toml::from_str(&text)
            .map_err(|cause| error(cause.span().map_or(0, |span| span.start), cause.message()))?;
        if let Some(stray) = metadata.workspace.or(metadata.env).or(metadata.native) {
            return Err(error(stray.span().start, "this setting belongs under a line `# [tool.sprag]`"));
        }
        let Settings { workspace, env, native } = metadata.tool.sprag;
        let workspace = workspace
            .map(|path| mount_point(path.get_ref()).map_err(|message| error(path.span().start, &message)))
            .transpose()?;
        let variable = |(name, value): (String, Spanned<String>)| {
            if name.is_empty() || name.contains(['=', '\0']) || value.get_ref().contains('\0') {
                return Err(error(value.span().start, &format!("`{name}` cannot be set as a variable")));
            }
            Ok((name, value.into_inner()))
        };
        Ok(Self { workspace, env: env.into_iter().map(variable).collect::<Result<_, _>>()?, native })
    }

    /// Where the workspace is mounted, which is also the script's working directory.
    pub fn workspace_path(&self) -> &str {
        self.workspace.as_deref().unwrap_or("/workspace")
    }
}

/// The number of the block's first line of content, and that content without its comment marks.
fn block(source: &str) -> Result<Option<(usize, String)>, HeaderError> {
    let mut lines = (1..).zip(source.lines().map(str::trim_end));
    let is_mark = |line: &str, words: &[&str]| {
        line.strip_prefix('#').is_some_and(|rest| rest.split_whitespace().eq(words.iter().copied()))
    };
    let Some((opening, _)) = lines.find(|(_, line)| is_mark(line, &["///", "script"])) else {
        return Ok(None);
    };
    let mut text = String::new();
    for (_, line) in lines.take_while(|(_, line)| line.is_empty() || line.starts_with('#')) {
        if is_mark(line, &["///"]) {
            return Ok(Some((opening + 1, text)));
        }
        text.extend([line.strip_prefix("# ").or(line.strip_prefix('#')).unwrap_or_default(), "\n"]);
    }
    Err(HeaderError {
        line: opening,
        message: "the header is never closed; end it with a line `# ///`".into(),
    })
}

fn mount_point(path: &str) -> Result<String, String> {
    let parts: Vec<_> = path.split('/').filter(|part| !part.is_empty()).collect();
    let odd = |part: &&str| matches!(*part, "." | "..") || part.contains('\0');
    if !path.starts_with('/') || parts.is_empty() || parts.iter().any(odd) {
        return Err(format!("`{path}` is not a plain absolute path; write one such as `/app`"));
    }
    // A folder inside `/tmp` is a common place for a task's files.
    if RESERVED.contains(&parts[0]) && (parts[0] != "tmp" || parts.len() == 1) {
        return Err(format!("`/{}` is the sandbox's own; mount the workspace elsewhere", parts[0]));
    }
    Ok(format!("/{}", parts.join("/")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(settings: &str) -> Result<Header, HeaderError> {
        Header::parse(format!("#!/bin/sh\n# /// script\n{settings}\n# ///\nexit 0\n").as_bytes())
    }

    #[test]
    fn a_header_reads_the_same_however_it_was_saved() {
        let clean = "# /// script\n# dependencies = []\n#\n# [tool.sprag]\n# workspace = \"/app/\"\n\
                     # env = { A = \"é\" }\n# native = true\n# ///\n";
        let expected =
            Header { workspace: Some("/app".into()), env: [("A".into(), "é".into())].into(), native: true };
        for source in [clean.into(), format!("\u{feff}{}", clean.replace('\n', " \r\n\r\n"))] {
            assert_eq!(Header::parse(source.as_bytes()).unwrap(), expected);
        }
        assert_eq!(Header::parse(b"print('\xff')").unwrap().workspace_path(), "/workspace");
    }

    #[test]
    fn mistakes_are_named_with_their_line() {
        for (settings, line, words) in [
            ("# [tool.sprag]\n# workpsace = \"/app\"", 4, "unknown field `workpsace`"),
            ("# [tool.sprag]\n#\n# workspace = \"app\"", 5, "absolute"),
            ("# [tool.sprag]\n# workspace = \"/module/x\"", 4, "sandbox's own"),
            ("# [tool.sprag]\n# env = { \"A=\" = \"\" }", 4, "`A=`"),
            ("# native = true", 3, "[tool.sprag]"),
            ("# [tool.sprag]\nset -e", 2, "never closed"),
        ] {
            let error = parse(settings).unwrap_err();
            assert!(error.line == line && error.message.contains(words), "{settings}: {error}");
        }
    }
}
