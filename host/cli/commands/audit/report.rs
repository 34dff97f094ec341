use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use sprag_model::text::count;
use sprag_report::{Report, Sources, Wording};

use super::StarterArgs;
use crate::context::Context;
use crate::page::{Tone, quoted};
use crate::{Exit, starters, view};

#[derive(clap::Args)]
pub struct Args {
    /// The file to write
    #[arg(short, long, value_name = "FILE", default_value = "sprag-report.html")]
    output: PathBuf,
    /// How much of the page may be transcripts, in megabytes
    #[arg(long, value_name = "MB", default_value_t = 8, value_parser = clap::value_parser!(u16).range(..=256))]
    transcripts: u16,
    #[command(flatten)]
    starters: StarterArgs,
}

const WORDING: Wording = Wording {
    change: |change| {
        let (_, action, detail) = view::log::describe(change);
        (action, detail)
    },
    scope: view::module::scope,
    description: starters::description,
    gist: view::episode::gist,
};

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let (engine, workshop) = context.engine_and_workshop(None)?;
    let cannot_write = || format!("cannot write `{}`", args.output.display());
    let draft = draft(&args.output).with_context(cannot_write)?;
    let starters = args.starters.build(&workshop, &engine.store.active()?.set)?;
    let report = Report::gather(&Sources {
        engine: &engine,
        starters: &starters.candidates,
        starters_missing: starters.missing.as_deref(),
        transcript_bytes: usize::from(args.transcripts) * 1_000_000,
        wording: WORDING,
    })?;
    let write = || -> Result<u64> {
        let mut out = BufWriter::new(draft);
        report.write(&mut out)?;
        out.flush()?;
        Ok(out.into_inner()?.persist(&args.output)?.metadata()?.len())
    };
    let bytes = write().with_context(cannot_write)?;

    let (path, contents) = (args.output.display(), report.contents());
    let summary = serde_json::json!({
        "path": path.to_string(), "bytes": bytes, "episodes": contents.episodes,
        "proposals": contents.proposals, "transcripts": contents.transcripts, "starters_missing": starters.missing,
    });
    context.ui.print(&summary, |page| {
        page.plain("Wrote ").put(Tone::Strong, &path).line(format!(
            " ({}): {}, {}, {}.",
            indicatif::DecimalBytes(bytes),
            count(contents.episodes, "episode"),
            count(contents.proposals, "proposal"),
            count(contents.transcripts, "transcript"),
        ));
        if contents.transcripts < contents.episodes {
            let (left_out, budget) = (contents.episodes - contents.transcripts, args.transcripts);
            page.line(format!(
                "{} did not fit in `--transcripts {budget}`; `sprag show EPISODE` prints any of them.",
                count(left_out, "transcript")
            ));
        }
        page.put(Tone::Faint, "It quotes your transcripts, so only you can read the file.").end();
        let opener = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
        page.next(&[(format!("{opener} {}", quoted(&path)), "see it in a browser")]);
        Ok(())
    })?;
    Ok(Exit::Done)
}

/// A file that only its owner can read, and that takes the place of `path` once it is whole.
fn draft(path: &Path) -> Result<tempfile::NamedTempFile> {
    ensure!(!path.exists() || path.is_file(), "it is not a plain file; name one with `-o`");
    let path = std::path::absolute(path)?;
    let folder = path.parent().filter(|folder| folder.is_dir()).context("its folder does not exist")?;
    Ok(tempfile::Builder::new().prefix(".sprag-report").tempfile_in(folder)?)
}
