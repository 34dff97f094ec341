//! The two output streams: results on standard output; progress, notes and errors on standard error.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use sprag_api::{Failure, explain};
use sprag_engine::Progress;
use sprag_gate::Decision;
use sprag_model::text::inert;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use crate::page::Page;

/// Work that is over sooner than this shows no progress bar.
const BAR_AFTER: Duration = Duration::from_millis(300);
/// How often progress is printed where standard error is not a terminal.
const LINE_EVERY: Duration = Duration::from_secs(5);
/// How long work may say nothing before a spinner shows that it goes on.
const SPINNER_AFTER: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(200);
const SPINNER: &str = "{spinner} {msg}, {elapsed}";
const BAR: &str = "{spinner} {msg} {wide_bar} {eta}";

/// How a command ended, other than by an error.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    Rejected = 3,
    Pending = 4,
}

impl From<Decision> for Exit {
    fn from(decision: Decision) -> Self {
        match decision {
            Decision::Admitted => Self::Done,
            Decision::Pending => Self::Pending,
            Decision::Rejected => Self::Rejected,
        }
    }
}

pub struct Ui {
    pub json: bool,
    /// Takes the place of both streams, where the output is the answer of an MCP tool.
    captured: Option<Mutex<Vec<u8>>>,
    meter: Arc<Mutex<Meter>>,
}

#[derive(Default)]
struct Meter {
    bar: Option<ProgressBar>,
    quiet_since: Option<Instant>,
    /// Until the result is printed, the bar keeps moving even if the work says nothing.
    waiting: bool,
}

fn locked<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is fixed")
}

impl Meter {
    fn bar(&mut self) -> &ProgressBar {
        self.bar.get_or_insert_with(|| {
            let bar = ProgressBar::no_length().with_style(style(SPINNER)).with_message("working");
            if self.waiting {
                bar.enable_steady_tick(TICK);
            }
            bar
        })
    }

    fn show(&mut self, Progress { doing, done, total }: Progress) {
        let quiet_for = self.quiet_since.get_or_insert_with(Instant::now).elapsed();
        let words =
            || if total > 0 { format!("{doing}: {done} of {total}") } else { format!("{doing}: {done}") };
        if quiet_for < BAR_AFTER {
            return;
        }
        if self.bar.is_some() || io::stderr().is_terminal() {
            let bar = self.bar();
            if bar.length() != Some(total) {
                bar.set_length(total);
                bar.set_style(style(if total > 0 { BAR } else { SPINNER }));
            }
            bar.set_position(done);
            bar.set_message(words());
        } else if quiet_for >= LINE_EVERY {
            _ = writeln!(io::stderr(), "{}", words());
            self.quiet_since = None;
        }
    }
}

impl Ui {
    /// `SPRAG_LOG` sets the level of the log, such as `debug` or `off`.
    pub fn new(json: bool) -> Self {
        let level =
            std::env::var("SPRAG_LOG").ok().and_then(|level| level.parse().ok()).unwrap_or(LevelFilter::INFO);
        let meter = Arc::<Mutex<Meter>>::default();
        let shown = meter.clone();
        // A line of the log takes the bar's place, and the bar is drawn again below it.
        let over_the_bar = move || {
            if locked(&shown).bar.is_some() {
                _ = console::Term::stderr().clear_line();
            }
            io::stderr()
        };
        let lines = tracing_subscriber::fmt::layer()
            .with_writer(over_the_bar)
            .without_time()
            .with_level(false)
            .with_target(false);
        tracing_subscriber::registry().with(lines).with(Targets::new().with_target("sprag", level)).init();
        Self { json, meter, captured: None }
    }

    pub fn capturing() -> Self {
        Self { json: false, meter: Arc::default(), captured: Some(Mutex::default()) }
    }

    pub fn captured(&self) -> String {
        let bytes = self.captured.as_ref().map(|captured| locked(captured).clone()).unwrap_or_default();
        console::strip_ansi_codes(&String::from_utf8_lossy(&bytes)).into_owned()
    }

    pub fn progress(&self) -> Arc<dyn Fn(Progress) + Send + Sync> {
        let meter = self.meter.clone();
        Arc::new(move |progress| locked(&meter).show(progress))
    }

    /// For work that may be long and cannot count its steps, such as a build or one long episode. A
    /// terminal shows that it goes on, until the next output.
    pub fn expect_wait(&self) {
        if io::stderr().is_terminal() {
            let meter = self.meter.clone();
            locked(&meter).waiting = true;
            std::thread::spawn(move || {
                std::thread::sleep(SPINNER_AFTER);
                let mut meter = locked(&meter);
                if meter.waiting {
                    meter.bar();
                }
            });
        }
    }

    /// Counts the seconds for as long as `work` runs, for work that cannot say how far it has come.
    pub fn timed<T>(&self, doing: &'static str, work: impl FnOnce() -> T) -> T {
        let (on_progress, started) = (self.progress(), Instant::now());
        std::thread::scope(|scope| {
            let (_working, over) = channel::<()>();
            scope.spawn(move || {
                while over.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                    on_progress(Progress { doing, done: started.elapsed().as_secs(), total: 0 });
                }
            });
            work()
        })
    }

    /// Whether a person is there to answer. Whatever feeds a pipe may be an agent.
    pub fn can_ask(&self) -> bool {
        !self.json && io::stdin().is_terminal()
    }

    pub fn confirm(&self, question: &str) -> Result<bool> {
        self.stream(|out| Ok(write!(out, "\n{question} [y/N] ")?))?;
        let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
        Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
    }

    /// Prints a command's result: `value` as JSON, or else the page that `write` fills.
    pub fn print(&self, value: &impl Serialize, write: impl FnOnce(&mut Page) -> Result<()>) -> Result<()> {
        if self.json {
            return self.stream(|out| {
                serde_json::to_writer(&mut *out, value).map_err(io::Error::from)?;
                Ok(writeln!(out)?)
            });
        }
        let mut page = Page::default();
        write(&mut page)?;
        self.stream(|out| Ok(out.write_all(page.into_text().as_bytes())?))
    }

    /// For output that is too long to hold. A reader that has seen enough, such as `head`, is no error.
    pub fn stream(&self, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        self.clear_progress();
        if let Some(captured) = &self.captured {
            return write(&mut *locked(captured));
        }
        let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
        match write(&mut out).and_then(|()| Ok(out.flush()?)) {
            Err(error)
                if error
                    .downcast_ref()
                    .is_some_and(|error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe) =>
            {
                Ok(())
            }
            written => written,
        }
    }

    /// Passes on what a command has printed elsewhere.
    pub fn relay(&self, stdout: &str, stderr: &str) -> Result<()> {
        self.note(stderr);
        self.stream(|out| Ok(out.write_all(stdout.as_bytes())?))
    }

    pub fn fail(&self, error: &anyhow::Error) -> Exit {
        let message = explain(error);
        self.complain(&message);
        if self.json {
            let mut failure = serde_json::json!(Failure::of(error));
            failure["error"] = message.into();
            _ = self.print(&failure, |_| Ok(()));
        }
        Exit::Failed
    }

    pub fn complain(&self, message: &str) {
        self.note(&format!("{} {}\n", console::style("error:").for_stderr().red().bold(), inert(message)));
    }

    fn note(&self, text: &str) {
        self.clear_progress();
        match &self.captured {
            Some(captured) => locked(captured).extend(text.as_bytes()),
            None => _ = io::stderr().write_all(text.as_bytes()),
        }
    }

    pub fn clear_progress(&self) {
        if let Some(bar) = std::mem::take(&mut *locked(&self.meter)).bar {
            bar.finish_and_clear();
        }
    }
}
