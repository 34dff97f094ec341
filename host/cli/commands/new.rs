//! Starts a module as a folder that already builds and passes its examples.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use include_dir::{Dir, include_dir};
use serde_json::json;
use sprag_api::refusal;
use sprag_model::{Package, check_name, keywords};

use crate::context::Context;
use crate::page::{Tone, quoted};
use crate::ui::Exit;

static RUST_SDK: Dir = include_dir!("$OUT_DIR/templates/sdk/rust");
static PYTHON_SDK: Dir = include_dir!("$OUT_DIR/templates/sdk/python");
const RUST_CRATES: [&str; 3] = ["guest-sdk/rust", "guest-sdk/macros", "host/shell"];
/// Hidden, so it is no part of the module.
const SDK_FOLDER: &str = ".sdk";

keywords! {
    pub enum Kind { Rule = "rule", Checker = "checker" }
}

keywords! {
    pub enum Language { Rust = "rust", Python = "python" }
}

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_name = "rule|checker")]
    kind: Kind,
    /// The module's name, which is also its folder
    #[arg(value_name = "NAME")]
    folder: PathBuf,
    #[arg(long, value_name = "rust|python", default_value = "rust")]
    lang: Language,
}

/// Run again on a module that exists, it renews the editor support and touches nothing else.
pub fn run(context: &Context, &Args { kind, ref folder, lang }: &Args) -> Result<Exit> {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    check_name(&name)?;
    let entry = format!("{kind}.{}", if lang == Language::Rust { "rs" } else { "py" });
    let is_new = !folder.join(&entry).exists();
    let is_free = fs::read_dir(folder).map_or(true, |mut entries| entries.next().is_none());
    ensure!(!is_new || is_free, refusal!("`{}` holds other files", folder.display(); "choose another name"));
    let write = || -> Result<()> {
        fs::create_dir_all(folder)?;
        if is_new {
            let (code, examples) = templates(kind, lang);
            fs::write(folder.join(&entry), code)?;
            fs::write(folder.join(Package::EXAMPLES), examples)?;
        }
        support_editors(folder, &entry, lang)
    };
    write().with_context(|| format!("cannot write into `{}`", folder.display()))?;
    context.ui.print(&json!({ "name": name, "kind": kind, "path": folder, "entry": folder.join(&entry), "created": is_new }), |page| {
        page.put(Tone::Good, if is_new { "Made" } else { "Renewed the editor support of" }).line(format!(" the {kind} {name}"));
        let row = |file: &str, what: &str| vec![(Tone::Plain, folder.join(file).display().to_string()), (Tone::Faint, what.to_owned())];
        page.table(&[row(&entry, "the code"), row(Package::EXAMPLES, "small episodes, with the answers that it must give")]);
        let folder = quoted(folder.display());
        page.next(&[(format!("sprag test {folder}"), "run its examples"), (format!("sprag replay {folder}"), "try it on the corpus")]);
        Ok(())
    })?;
    Ok(Exit::Done)
}

/// The code and its examples.
fn templates(kind: Kind, language: Language) -> (&'static str, &'static str) {
    let code = match (kind, language) {
        (Kind::Rule, Language::Rust) => include_str!("../templates/rust/rule.rs"),
        (Kind::Rule, Language::Python) => include_str!("../templates/python/rule.py"),
        (Kind::Checker, Language::Rust) => include_str!("../templates/rust/checker.rs"),
        (Kind::Checker, Language::Python) => include_str!("../templates/python/checker.py"),
    };
    match kind {
        Kind::Rule => (code, include_str!("../templates/rule.examples.jsonl")),
        Kind::Checker => (code, include_str!("../templates/checker.examples.jsonl")),
    }
}

fn support_editors(folder: &Path, entry: &str, language: Language) -> Result<()> {
    let sdk = folder.join(SDK_FOLDER);
    fs::create_dir_all(&sdk)?;
    let (settings, content) = match language {
        Language::Rust => {
            RUST_SDK.extract(&sdk)?;
            let manifest = sdk.join("Cargo.toml");
            fs::write(&manifest, sdk_workspace(&fs::read_to_string(&manifest)?)?)?;
            ("Cargo.toml", include_str!("../templates/rust/manifest.toml").replace("ENTRY", entry))
        }
        Language::Python => {
            PYTHON_SDK.extract(&sdk)?;
            ("pyrightconfig.json", format!("{}\n", json!({ "extraPaths": [SDK_FOLDER] })))
        }
    };
    for (file, content) in
        [(settings, content), (".gitignore", format!("/{SDK_FOLDER}\n/target\n/Cargo.lock\n"))]
    {
        if !folder.join(file).exists() {
            fs::write(folder.join(file), content)?;
        }
    }
    Ok(())
}

/// The SDK's crates inherit from Sprag's own workspace, so the copy gets one with the same tables.
fn sdk_workspace(manifest: &str) -> Result<String> {
    let mut workspace =
        manifest.parse::<toml::Table>()?.remove("workspace").context("the manifest has no workspace")?;
    let tables = workspace.as_table_mut().context("the workspace is not a table")?;
    tables.retain(|key, _| ["package", "dependencies", "lints", "resolver"].contains(&key));
    tables.insert("members".into(), RUST_CRATES.to_vec().into());
    Ok(toml::to_string(&toml::Table::from_iter([("workspace".to_owned(), workspace)]))?)
}
