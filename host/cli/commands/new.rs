//! Starts a module as a folder that already builds and passes its examples.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use include_dir::{Dir, include_dir};
use serde_json::json;
use sprag_model::{Package, check_name, keywords};

use crate::Exit;
use crate::context::Context;
use crate::page::{Tone, quoted};

static TEMPLATES: Dir = include_dir!("$CARGO_MANIFEST_DIR/host/cli/templates");
/// What an editor needs in order to resolve the SDK, by its place under [`SDK_FOLDER`].
static RUST_SDK: [(&str, Dir); 3] = [
    ("guest-sdk/rust", include_dir!("$CARGO_MANIFEST_DIR/guest-sdk/rust")),
    ("guest-sdk/macros", include_dir!("$CARGO_MANIFEST_DIR/guest-sdk/macros")),
    ("host/shell", include_dir!("$CARGO_MANIFEST_DIR/host/shell")),
];
static PYTHON_SDK: Dir = include_dir!("$CARGO_MANIFEST_DIR/guest-sdk/python/sprag");
const WORKSPACE_MANIFEST: &str = include_str!("../../../Cargo.toml");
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
    ensure!(!is_new || is_free, "`{}` holds other files; choose another name", folder.display());
    let write = || -> Result<()> {
        fs::create_dir_all(folder)?;
        if is_new {
            for (template, file) in [
                (format!("{lang}/{entry}"), &*entry),
                (format!("{kind}.{}", Package::EXAMPLES), Package::EXAMPLES),
            ] {
                fs::write(
                    folder.join(file),
                    TEMPLATES.get_file(template).context("a template is missing")?.contents(),
                )?;
            }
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

fn support_editors(folder: &Path, entry: &str, language: Language) -> Result<()> {
    let sdk = folder.join(SDK_FOLDER);
    let extract = |place: &str, files: &Dir| {
        fs::create_dir_all(sdk.join(place)).and_then(|()| files.extract(sdk.join(place)))
    };
    let (settings, content) = match language {
        Language::Rust => {
            RUST_SDK.iter().try_for_each(|(place, files)| extract(place, files))?;
            fs::write(sdk.join("Cargo.toml"), sdk_workspace()?)?;
            ("Cargo.toml", include_str!("../templates/rust/manifest.toml").replace("ENTRY", entry))
        }
        Language::Python => {
            extract("sprag", &PYTHON_SDK)?;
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
fn sdk_workspace() -> Result<String> {
    let mut workspace = WORKSPACE_MANIFEST
        .parse::<toml::Table>()?
        .remove("workspace")
        .context("the manifest has no workspace")?;
    let tables = workspace.as_table_mut().context("the workspace is not a table")?;
    tables.retain(|key, _| ["package", "dependencies", "lints", "resolver"].contains(&key));
    tables.insert("members".into(), RUST_SDK.each_ref().map(|(place, _)| *place).to_vec().into());
    Ok(toml::to_string(&toml::Table::from_iter([("workspace".to_owned(), workspace)]))?)
}
