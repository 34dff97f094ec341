//! `track` for test suites.

use anyhow::{Result, ensure};
use serde_json::json;
use sprag_api::suite::{FirstRun, Request};
use sprag_api::{App, refusal};
use sprag_model::text::count;

use crate::context::Context;
use crate::page::{Page, Tone};
use crate::ui::Exit;
use crate::view;

const FAILING_SHOWN: usize = 10;

#[derive(clap::Args)]
#[group(id = "suite")]
pub struct Args {
    /// The paths are a test suite, and this command runs it. When an agent stops, the old tests must pass on its code
    #[arg(long, value_name = "COMMAND", requires = "paths", conflicts_with = "action")]
    run: Option<String>,
    /// Let that command reach the network
    #[arg(long, requires = "run")]
    network: bool,
}

/// None if the arguments are about modules.
pub fn run(context: &Context, app: &App, args: &super::Args) -> Result<Option<Exit>> {
    let (operator, mut first_run) = (context.operator()?, None);
    if let Some(command) = &args.suite.run {
        let (name, folder) = (args.name.as_deref(), &std::env::current_dir()?);
        let request = Request { paths: &args.paths, command, name, network: args.suite.network, folder };
        first_run = Some(context.ui.timed("Running the tests", || app.track_suite(operator, &request))?);
    } else {
        let found = args.paths.iter().map(|path| app.suite_at(path)).collect::<Result<Vec<_>>>()?;
        let mut names: Vec<_> = found.iter().flatten().collect();
        names.dedup();
        let Some(first) = names.first() else { return Ok(None) };
        ensure!(
            found.iter().all(Option::is_some) && (args.accept || args.stop),
            refusal!("`{first}` is a test suite"; "give it alone, with `--accept`, `--stop` or a new `--run`; its edits are in `sprag review`")
        );
        for name in names {
            if args.stop { app.stop_suite(operator, name) } else { app.accept_suite(operator, name) }?;
        }
    }
    let all = app.suites()?;
    let value = json!({ "tracked": app.tracked()?, "decisions": [], "suites": all, "first_run": first_run });
    context.ui.print(&value, |page| {
        match &first_run {
            Some(first_run) => shown(page, first_run),
            None if args.stop => _ = page.line("The suite is no longer tracked."),
            None => _ = page.put(Tone::Good, "ACCEPTED").line("  the tests as they are on disk"),
        }
        view::suites::list(page, &all);
        if first_run.as_ref().is_some_and(|first_run| !first_run.hooked) {
            page.next(&[("sprag install HOST".into(), "have an agent's turns checked, if you have not yet")]);
        }
        Ok(())
    })?;
    Ok(Some(Exit::Done))
}

fn shown(page: &mut Page, run: &FirstRun) {
    let FirstRun { name, passed, skipped, failing, seconds, .. } = run;
    let outcome = match run.named {
        true => format!("{passed} passed, {} failed, {skipped} skipped", failing.len()),
        false => "the command passed".to_owned(),
    };
    let files = count(run.files as u64, "file");
    page.put(Tone::Good, "TRACKED").line(format!("  {name}: {files}; {outcome} in {seconds:.1} s"));
    if !run.named {
        page.line("  It names no test, so its exit status decides. To name them, have it write JUnit XML to $SPRAG_JUNIT.");
    }
    if !failing.is_empty() {
        page.heading("Failing already, and not blamed on an agent");
        page.block(2, Tone::Doubtful, &failing.join("\n"), FAILING_SHOWN);
    }
}
