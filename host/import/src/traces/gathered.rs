//! Joins traces into conversations, within a file and across the files of one import.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{Trace, Traces, conversation};
use crate::sink::{Each, Sink};
use crate::{Format, ImportError, Options, Reason, Summary, limits};

/// The traces of the files so far. A collector starts a new file in the middle of a conversation, and
/// Langfuse gives each trace of a session a file of its own.
#[derive(Default)]
pub struct Gathered {
    traces: BTreeMap<Format, Traces>,
    /// The number by which the caller knows the source that is being read.
    pub source: usize,
}

/// The conversations that began in one source, each with its id and its traces.
pub struct Conversations {
    format: Format,
    all: Vec<(String, Vec<Trace>)>,
}

impl Gathered {
    fn absorb(&mut self, format: Format, more: Traces) {
        let traces = self.traces.entry(format).or_default();
        traces.bytes += more.bytes;
        for mut more in more.all {
            let trace = traces.trace(&more.id);
            trace.source.get_or_insert(self.source);
            trace.conversation = trace.conversation.take().or(more.conversation);
            trace.former_name = trace.former_name.take().or(more.former_name);
            trace.scores.append(&mut more.scores);
            trace.spans.append(&mut more.spans);
            trace.logged.append(&mut more.logged);
        }
    }

    /// Whether it holds as much as may be kept in memory.
    pub fn is_full(&self) -> bool {
        self.traces.values().map(|traces| traces.bytes).sum::<usize>() > limits::TRACE_BYTES
    }

    /// Takes all that it holds, by the number of the source in which each conversation began.
    pub fn take(&mut self) -> BTreeMap<usize, Conversations> {
        let mut by_source = BTreeMap::new();
        for (format, traces) in std::mem::take(&mut self.traces) {
            for (id, traces) in traces.by_conversation() {
                let source = traces.first().and_then(|trace| trace.source).unwrap_or_default();
                let begun =
                    by_source.entry(source).or_insert_with(|| Conversations { format, all: Vec::new() });
                begun.all.push((id, traces));
            }
        }
        by_source
    }
}

impl Conversations {
    /// Gives `each` an episode for each conversation, until it breaks.
    pub fn read(self, options: &Options, each: &mut Each) -> Result<Summary, ImportError> {
        let mut sink = Sink::new("", None, options, each);
        sink.summary.format = Some(self.format);
        self.emit(&mut sink)?;
        if sink.summary.episodes == 0 {
            sink.skip(Reason::NoMessages);
        }
        Ok(sink.summary)
    }

    fn emit(self, sink: &mut Sink) -> Result<(), ImportError> {
        for (id, traces) in self.all {
            let scores: Vec<_> = traces.iter().flat_map(|trace| trace.scores.clone()).collect();
            let former_names = traces.iter().filter_map(|trace| trace.former_name.clone()).collect();
            let mut run = conversation::assemble(traces, sink);
            run.episode.name = format!("{}/{}", self.format, id.replace('/', "_"));
            run.episode.label = sink.label(sink.options.scoring.of_scores(&scores));
            run.former_names = former_names;
            sink.emit_unless_empty(run)?;
        }
        Ok(())
    }
}

impl Traces {
    /// Hands over an episode for each conversation, unless the sink gathers traces for later.
    pub fn finish(self, format: Format, sink: &mut Sink) -> Result<(), ImportError> {
        match sink.gathered.as_deref_mut().filter(|_| !self.all.is_empty()) {
            Some(gathered) => gathered.absorb(format, self),
            None => return Conversations { format, all: self.by_conversation() }.emit(sink),
        }
        sink.has_gathered = true;
        Ok(())
    }

    fn by_conversation(self) -> Vec<(String, Vec<Trace>)> {
        let (mut conversations, mut places) = (Vec::<(String, Vec<Trace>)>::new(), HashMap::new());
        for mut trace in self.all {
            // An exporter that retries sends a span again.
            let mut seen = HashSet::new();
            trace.spans.retain(|span| span.id.is_empty() || seen.insert(span.id.clone()));
            // A log record may be written after the tools have run, so its span says better when the exchange began.
            let mut starts: HashMap<_, _> =
                trace.spans.iter().map(|it| (it.id.clone(), (it.start, it.nanos))).collect();
            for mut logged in std::mem::take(&mut trace.logged) {
                (logged.start, logged.nanos) =
                    starts.remove(&logged.parent).unwrap_or((logged.start, logged.nanos));
                trace.spans.push(logged);
            }
            let id = trace.conversation.clone().unwrap_or_else(|| trace.id.clone());
            let at = *places.entry(id.clone()).or_insert(conversations.len());
            conversations.extend((at == conversations.len()).then(|| (id, Vec::new())));
            conversations[at].1.push(trace);
        }
        conversations
    }
}
