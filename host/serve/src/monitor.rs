//! What a server tells its operator: metrics for Prometheus, and a log with one JSON object a line.

use std::collections::HashSet;
use std::sync::mpsc::{self, SyncSender};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use serde_json::{Value, json};
use sprag_live::{Decided, Mode};
use sprag_model::text::{clip, inert};
use sprag_model::{Authority, Block, Time};

/// An agent can propose rules under ever new names. Past this many, a further one counts as `OTHER`.
const MAX_RULES: usize = 500;
/// No module can have this name.
const OTHER: &str = "_other";
/// How many lines may wait for whoever reads the log. Further ones are counted and dropped, so that a reader
/// who has stalled holds up no verdict.
const LOG_BACKLOG: usize = 4_096;
/// The most characters of a name that a client chose, in the log.
const NAME_CHARS: usize = 200;

type Histograms = Family<[(&'static str, &'static str); 1], Histogram, fn() -> Histogram>;
type Counters = Family<Vec<(&'static str, String)>, Counter>;

enum Entry {
    Line(Value),
    /// Is answered once all before it has been written.
    Flush(SyncSender<()>),
}

pub struct Monitor {
    registry: Registry,
    /// Those that have a series of their own.
    rules: Mutex<HashSet<String>>,
    calls: Counters,
    blocks: Counters,
    insisted: Counters,
    requests: Counters,
    pulls: Counters,
    seconds: Histograms,
    generation: Gauge,
    dropped: Counter,
    log: SyncSender<Entry>,
}

fn count(counters: &Counters, labels: &[(&'static str, &str)]) {
    let labels: Vec<_> = labels.iter().map(|&(name, value)| (name, value.to_owned())).collect();
    counters.get_or_create(&labels).inc();
}

impl Monitor {
    pub fn start() -> std::io::Result<Self> {
        let (log, entries) = mpsc::sync_channel(LOG_BACKLOG);
        std::thread::Builder::new().name("log".into()).spawn(move || {
            for entry in entries {
                match entry {
                    Entry::Line(line) => tracing::info!("{line}"),
                    Entry::Flush(done) => _ = done.send(()),
                }
            }
        })?;
        let mut registry = Registry::with_prefix("sprag");
        let [calls, blocks, insisted, requests, pulls] = [
            ("calls", "Calls that were judged, by verdict and mode"),
            ("blocks", "Calls that were blocked, by the rule that decided, its verdict and its authority"),
            ("insisted", "Objections on which a call insisted, by rule"),
            ("requests", "HTTP requests, by operation and status"),
            ("pulls", "Looks at the bundle that the server follows, by outcome"),
        ]
        .map(|(name, help)| {
            let counters = Counters::default();
            registry.register(name, help, counters.clone());
            counters
        });
        let histogram: fn() -> Histogram = || Histogram::new(exponential_buckets(0.000_125, 4.0, 10));
        let (seconds, generation, dropped) =
            (Family::new_with_constructor(histogram), <Gauge>::default(), <Counter>::default());
        registry.register("request_seconds", "The time to answer an HTTP request", seconds.clone());
        registry.register("generation", "The generation in force", generation.clone());
        registry.register(
            "log_lines_dropped",
            "Lines that the log's reader was too slow for",
            dropped.clone(),
        );
        Ok(Self {
            registry,
            rules: Mutex::default(),
            calls,
            blocks,
            insisted,
            requests,
            pulls,
            seconds,
            generation,
            dropped,
            log,
        })
    }

    /// Counts the call, and logs it if it was blocked or, in shadow mode, would have been.
    pub fn decided(&self, Decided { run, index, call, shadowed }: Decided) {
        let mode = match run.mode() {
            Mode::Enforce => "enforce",
            Mode::Shadow => "shadow",
            Mode::Paused => "paused",
        };
        let (block, rulings) = (call.context.blocked.as_ref().or(shadowed), &call.context.rulings);
        let verdict = block.map_or("allow", |block| block.verdict.as_str());
        count(&self.calls, &[("verdict", verdict), ("mode", mode)]);
        for ruling in rulings.iter().filter(|ruling| ruling.insisted) {
            count(&self.insisted, &[("rule", self.series_of(&ruling.rule))]);
        }
        let Some(Block { rule, reason, .. }) = block else { return };
        let (in_force, active) = (run.in_force(), &run.in_force().roster.active);
        // Rulings are recorded only where they are enforced. Sprag's own limits are no module, and are firm.
        let ruled = rulings.iter().find(|ruling| ruling.rule == *rule && ruling.stops());
        let authority =
            ruled.map(|ruling| ruling.authority).or_else(|| Some(active.set.get(rule)?.authority));
        let authority = authority.unwrap_or(Authority::Firm).as_str();
        count(
            &self.blocks,
            &[("rule", self.series_of(rule)), ("verdict", verdict), ("authority", authority), ("mode", mode)],
        );
        let name = |name: &str| inert(&clip(&in_force.redacted(name.to_owned()), NAME_CHARS)).into_owned();
        self.log(json!({
            "event": "block", "episode": name(run.name()), "call": index + 1, "id": name(&call.id),
            "tool": name(&call.tool), "rule": rule, "verdict": verdict, "authority": authority, "mode": mode,
            "generation": active.number,
            // A reason may quote the input, so it is logged only where secrets have been taken out of it.
            "reason": in_force.settings.redact.then(|| inert(reason)),
        }));
    }

    fn series_of<'a>(&self, rule: &'a str) -> &'a str {
        let mut rules = self.rules.lock().unwrap_or_else(PoisonError::into_inner);
        if rules.len() < MAX_RULES {
            rules.insert(rule.to_owned());
        }
        if rules.contains(rule) { rule } else { OTHER }
    }

    /// `outcome` is one of a few fixed words.
    pub fn pulled(&self, outcome: &'static str) {
        count(&self.pulls, &[("outcome", outcome)]);
    }

    pub(crate) fn answered(&self, op: &'static str, status: &str, took: Duration) {
        count(&self.requests, &[("op", op), ("status", status)]);
        self.seconds.get_or_create(&[("op", op)]).observe(took.as_secs_f64());
    }

    /// Logs an object, with the time added.
    pub fn log(&self, mut line: Value) {
        line["time"] = json!(Time::now());
        if self.log.try_send(Entry::Line(line)).is_err() {
            self.dropped.inc();
        }
    }

    /// Gives the log a second in which to write the lines that wait.
    pub fn flush(&self) {
        let (done, written) = mpsc::sync_channel(1);
        _ = self.log.try_send(Entry::Flush(done));
        _ = written.recv_timeout(Duration::from_secs(1));
    }

    /// In the OpenMetrics text format. The generation is 0 while the store cannot be read.
    pub(crate) fn metrics(&self, generation: Option<u64>) -> String {
        self.generation.set(generation.unwrap_or(0) as i64);
        let mut text = String::new();
        encode(&mut text, &self.registry).expect("a string takes all that is written to it");
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rules_past_the_limit_share_one_series() {
        let monitor = Monitor::start().unwrap();
        for number in (0..2 * MAX_RULES).chain([0]) {
            count(&monitor.insisted, &[("rule", monitor.series_of(&number.to_string()))]);
        }
        let metrics = monitor.metrics(None);
        assert_eq!(metrics.matches("sprag_insisted_total{").count(), MAX_RULES + 1);
        assert!(
            metrics.contains("{rule=\"0\"} 2\n") && metrics.contains(&format!("{OTHER}\"}} {MAX_RULES}\n"))
        );
    }
}
