use std::path::PathBuf;

use anyhow::Result;
use sprag_model::text::count;
use sprag_report::{Report, Sources, Wording};

use crate::context::Context;
use crate::page::{Tone, quoted};
use crate::starters::StarterArgs;
use crate::ui::Exit;
use crate::view;
use sprag_api::output::{Draft, OWNER_ONLY};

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
    description: sprag_api::starters::description,
    gist: sprag_api::words::gist,
};

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let app = context.app()?;
    let draft = Draft::new(&args.output, OWNER_ONLY)?;
    let starters = app.inactive_starters(args.starters.sources()?)?;
    let report = Report::gather(&Sources {
        engine: &app.engine,
        operator: context.operator()?,
        starters: &starters.candidates,
        starters_missing: starters.missing.as_deref(),
        stats: serde_json::to_value(app.stats(None, None)?)?,
        transcript_bytes: usize::from(args.transcripts) * 1_000_000,
        wording: WORDING,
    })?;
    draft.finish(|file| Ok(report.write(file)?))?;
    let bytes = args.output.metadata()?.len();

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
