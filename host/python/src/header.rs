//! The comment block in which a script says how it is to be run. Its form is PEP 723's:
//!
//! ```text
//! # /// script
//! # dependencies = ["pyyaml"]
//! # [tool.sprag]
//! # workspace = "/app"
//! # env = { TEST_DIR = "/app" }
//! # ///
//! ```

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::Spanned;

use crate::paths;

/// The packages that the interpreter has of its own.
const PROVIDED: [&str; 2] = ["pytest", "sprag-gate"];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Header {
    /// Where the script expects the workspace: an absolute path with no trailing slash.
    pub workspace: Option<String>,
    pub env: BTreeMap<String, String>,
    pub args: Vec<String>,
    /// The packages to carry, as pip takes them, sorted. A native script uses the installed ones instead.
    pub dependencies: Vec<String>,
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

/// Other keys outside `tool.sprag` belong to other tools.
#[derive(Deserialize)]
struct Metadata {
    #[serde(default)]
    tool: Tools,
    #[serde(default)]
    dependencies: Vec<Spanned<String>>,
    args: Option<Spanned<toml::Value>>,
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
    args: Vec<String>,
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
        if let Some(stray) = metadata.workspace.or(metadata.env).or(metadata.args).or(metadata.native) {
            return Err(error(stray.span().start, "this setting belongs under a line `# [tool.sprag]`"));
        }
        let Settings { workspace, env, args, native } = metadata.tool.sprag;
        let workspace = workspace
            .map(|path| mount_point(path.get_ref()).map_err(|message| error(path.span().start, &message)))
            .transpose()?;
        let variable = |(name, value): (String, Spanned<String>)| {
            if name.is_empty() || name.contains(['=', '\0']) || value.get_ref().contains('\0') {
                return Err(error(value.span().start, &format!("`{name}` cannot be set as a variable")));
            }
            Ok((name, value.into_inner()))
        };
        let env = env.into_iter().map(variable).collect::<Result<_, _>>()?;
        let mut dependencies = Vec::new();
        for wanted in metadata.dependencies.iter().filter(|_| !native) {
            let name =
                package_name(wanted.get_ref()).map_err(|message| error(wanted.span().start, &message))?;
            if !PROVIDED.contains(&&*name) {
                dependencies.push(wanted.get_ref().trim().to_owned());
            }
        }
        dependencies.sort();
        Ok(Self { workspace, env, args, dependencies, native })
    }

    /// Where the workspace is mounted, which is also the script's working directory.
    pub fn workspace_path(&self) -> &str {
        self.workspace.as_deref().unwrap_or(paths::WORKSPACE)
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

/// pip would also take an address, a folder or an archive, and so fetch from where the script's author chose.
fn package_name(requirement: &str) -> Result<String, String> {
    let in_name = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    let requirement = requirement.trim();
    let name = requirement.split(|c| !in_name(c)).next().unwrap_or_default().to_ascii_lowercase();
    let is_archive = [".whl", ".zip", ".tar", ".tgz", ".tbz", ".txz", ".tlz"]
        .iter()
        .any(|end| requirement.to_ascii_lowercase().contains(end));
    let is_plain = requirement.chars().all(|c| in_name(c) || " <>=!~,*+[]();'\"".contains(c));
    if !name.starts_with(|c: char| c.is_ascii_alphanumeric()) || is_archive || !is_plain {
        return Err(format!("`{requirement}` is not a package of the index; write one such as `pyyaml>=6`"));
    }
    Ok(name.replace(['_', '.'], "-"))
}

fn mount_point(path: &str) -> Result<String, String> {
    let parts: Vec<_> = path.split('/').filter(|part| !part.is_empty()).collect();
    let odd = |part: &&str| matches!(*part, "." | "..") || part.contains('\0');
    if !path.starts_with('/') || parts.is_empty() || parts.iter().any(odd) {
        return Err(format!("`{path}` is not a plain absolute path; write one such as `/app`"));
    }
    if paths::is_reserved(path) {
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
        let expected = Header {
            workspace: Some("/app".into()),
            env: [("A".into(), "é".into())].into(),
            native: true,
            ..Header::default()
        };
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
            ("# dependencies = ['a', 'b @ https://example.org/b']", 3, "not a package of the index"),
            ("# dependencies = ['--index-url=x']", 3, "not a package of the index"),
            ("# dependencies = ['b-1-py3-none-any.whl']", 3, "not a package of the index"),
            ("# native = true", 3, "[tool.sprag]"),
            ("# [tool.sprag]\nset -e", 2, "never closed"),
        ] {
            let error = parse(settings).unwrap_err();
            assert!(error.line == line && error.message.contains(words), "{settings}: {error}");
        }
    }
}
