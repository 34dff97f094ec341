//! `sprag shard`. Each step is a filter, so any way of running a command elsewhere can carry the work.

use std::fs::{DirBuilder, File};
use std::io::{self, IsTerminal, Read, StdoutLock};
use std::num::NonZero;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use serde_json::json;
use sprag_api::refusal;
use sprag_engine::shard::{Answer, Gathered, Heading, Merged, Parcel, Shard};
use sprag_engine::{Settings, Threads};
use sprag_model::text::count;
use sprag_sandbox::THREAD_STACK_BYTES;
use sprag_toolchain::Source;

use crate::context::Context;
use crate::page::{Tone, quoted};
use crate::starters;
use sprag_api::{App, Workshop};

#[derive(clap::Subcommand)]
pub enum Action {
    /// Write the work on a candidate as shards, which carry all that they need
    Split(Split),
    /// Turn shards into answers, on standard output. It needs no store
    Work {
        #[command(flatten)]
        shards: Inputs,
        /// How many threads to use [default: all cores]
        #[arg(short, long, value_name = "N")]
        jobs: Option<NonZero<usize>>,
    },
    /// Take in workers' answers, for the next `replay` or `propose` to use
    Merge(Inputs),
    /// Write this store's episodes, with their labels, marks and snapshots, to standard output
    Collect,
    /// Add the episodes that were collected from other stores
    Gather(Inputs),
}

#[derive(clap::Args)]
pub struct Split {
    /// A rule or checker, as for `replay`
    path: PathBuf,
    /// Take a starter's name for PATH
    #[arg(long)]
    starter: bool,
    /// The module's name [default: the file's stem]
    #[arg(long)]
    name: Option<String>,
    /// The most episodes in one shard
    #[arg(long, value_name = "N", default_value = "256")]
    episodes: NonZero<usize>,
    /// Write a file for each shard into this new folder [default: all to standard output]
    #[arg(long, value_name = "DIR")]
    into: Option<PathBuf>,
}

impl Action {
    pub fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Split(args) => split(context, &args),
            Self::Work { shards, jobs } => {
                context.ui.timed("seconds spent on shards", || work(&shards, jobs))
            }
            Self::Merge(answers) => merge(context, &answers),
            Self::Collect => {
                let mut out = output()?;
                Ok(context.engine()?.collect(context.operator()?, |parcel| parcel.write(&mut out))?)
            }
            Self::Gather(collections) => gather(context, &collections),
        }
    }
}

fn split(context: &Context, args: &Split) -> Result<()> {
    let (App { engine, workshop, .. }, operator, path) = (context.app()?, context.operator()?, &args.path);
    let source = if args.starter { starters::named(&path.to_string_lossy())? } else { Source::read(path)? };
    let candidate = workshop.build(&source, args.name.as_deref())?.working()?;
    let Some(folder) = &args.into else {
        let mut out = output()?;
        return Ok(engine
            .split(operator, &candidate, args.episodes, |shard| shard.write(&mut out))
            .map(drop)?);
    };
    let made = DirBuilder::new().mode(0o700).create(folder);
    made.with_context(|| format!("cannot make the new folder `{}`", folder.display()))?;
    let mut shards = 0;
    let episodes = engine.split(operator, &candidate, args.episodes, |shard| {
        shards += 1;
        shard.write(&mut File::create_new(folder.join(format!("{shards:06}.shard")))?)
    })?;
    context.ui.print(&json!({ "shards": shards, "episodes": episodes, "folder": folder }), |page| {
        page.put(Tone::Good, "Split").line(format!(
            " {} into {}",
            count(episodes, "episode"),
            count(shards, "shard")
        ));
        if shards > 0 {
            page.next(&[
                (
                    format!("sprag shard work {} > 1.answer", quoted(folder.join("000001.shard").display())),
                    "for each, on any machine",
                ),
                ("sprag shard merge *.answer".into(), "here"),
            ]);
        }
        Ok(())
    })
}

fn work(shards: &Inputs, jobs: Option<NonZero<usize>>) -> Result<()> {
    let (count, mut out) = (jobs.map_or_else(std::thread::available_parallelism, Ok)?, output()?);
    shards.each::<Shard>(|shard| {
        let settings = Settings { native_checkers: shard.heading.native_checkers, ..Settings::default() };
        let loader = Workshop::new(settings, count)?.loader;
        Ok(shard.work(&loader, Threads { count, stack_bytes: THREAD_STACK_BYTES })?.write(&mut out)?)
    })
}

fn merge(context: &Context, answers: &Inputs) -> Result<()> {
    let (engine, mut merged) = (context.engine()?, Merged::default());
    answers
        .each::<Answer>(|answer| Ok(engine.merge(context.operator()?, &answer.heading, &mut merged)?))?;
    context.ui.print(&merged, |page| {
        let (answers, episodes) = (count(merged.answers, "answer"), count(merged.episodes, "episode"));
        page.put(Tone::Good, "Merged").line(format!(" {answers}, for {episodes}"));
        page.next(&[("sprag replay PATH".into(), "decide; what no worker has answered is done here")]);
        Ok(())
    })
}

fn gather(context: &Context, collections: &Inputs) -> Result<()> {
    let (engine, mut total) = (context.engine()?, Gathered::default());
    collections.each(|collection| Ok(engine.gather(context.operator()?, collection, &mut total)?))?;
    context.ui.print(&total, |page| {
        page.put(Tone::Good, "Gathered").plain(format!(" {}", count(total.added, "new episode")));
        for (number, what) in [
            (total.grown, "grown"),
            (total.known, "known already"),
            (total.labelled, "newly labelled"),
            (total.marked, "newly marked"),
            (total.forgotten, "left out as forgotten"),
        ] {
            if number > 0 {
                page.plain(format!(", {number} {what}"));
            }
        }
        page.end();
        Ok(())
    })
}

#[derive(clap::Args)]
pub struct Inputs {
    /// The files to read [default: standard input]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
}

impl Inputs {
    fn each<H: Heading>(&self, mut take: impl FnMut(Parcel<H>) -> Result<()>) -> Result<()> {
        let mut drain = |input: &mut dyn Read| {
            std::iter::from_fn(|| Parcel::read(input).transpose()).try_for_each(|parcel| take(parcel?))
        };
        if self.files.is_empty() {
            ensure!(
                !io::stdin().is_terminal(),
                refusal!("there is nothing to read"; "name a file, or pipe one in")
            );
            return drain(&mut io::stdin().lock()).context("cannot use the input");
        }
        self.files.iter().try_for_each(|path| {
            let drained = File::open(path).map_err(Into::into).and_then(|mut file| drain(&mut file));
            drained.with_context(|| format!("cannot use `{}`", path.display()))
        })
    }
}

fn output() -> Result<StdoutLock<'static>> {
    ensure!(!io::stdout().is_terminal(), refusal!("the output is not text"; "send it to a file or a pipe"));
    Ok(io::stdout().lock())
}
