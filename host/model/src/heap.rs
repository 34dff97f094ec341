//! Where the strings of a recording come from.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use append_only_vec::AppendOnlyVec;
use bytes::Bytes;

use crate::recording::damaged;
use crate::{Blobs, Digest, HostError, Prose, Recording, Span};

/// A heap that is not held in memory, such as that of a running episode.
pub trait Heap: Send + Sync {
    fn read(&self, span: Span) -> Result<Vec<u8>, HostError>;
}

/// How a string of a recording is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Plain,
    /// Text that is put into it has to be escaped.
    Json,
}

pub(crate) type Rewrite = dyn for<'a> Fn(&'a str, Form) -> Cow<'a, str> + Send + Sync;

pub(crate) enum Source {
    Here(Bytes),
    Stored(Digest, Arc<dyn Blobs>, OnceLock<Bytes>),
    Lazy(Arc<dyn Heap>, Box<Strings>),
    Rewritten {
        original: Arc<Recording>,
        heap: fn(&Recording) -> &Self,
        rewrite: Arc<Rewrite>,
        made: Box<Strings>,
    },
}

/// Strings that were fetched or made, kept so that they can be lent for as long as the recording lives.
#[derive(Default)]
pub(crate) struct Strings {
    places: Mutex<HashMap<Span, usize>>,
    all: AppendOnlyVec<String>,
}

impl Strings {
    fn get(&self, span: Span) -> Option<&str> {
        self.places.lock().unwrap_or_else(PoisonError::into_inner).get(&span).map(|&at| self.all[at].as_str())
    }

    fn keep(&self, span: Span, text: String) -> &str {
        let at = self.all.push(text);
        self.places.lock().unwrap_or_else(PoisonError::into_inner).insert(span, at);
        &self.all[at]
    }
}

impl From<Prose> for Source {
    fn from(prose: Prose) -> Self {
        match prose {
            Prose::Here(heap) => Self::Here(heap),
            Prose::Stored(digest, blobs) => Self::Stored(digest, blobs, OnceLock::new()),
        }
    }
}

impl Source {
    pub fn lazy(heap: Arc<dyn Heap>) -> Self {
        Self::Lazy(heap, Box::default())
    }

    pub fn rewritten(original: Arc<Recording>, heap: fn(&Recording) -> &Self, rewrite: Arc<Rewrite>) -> Self {
        Self::Rewritten { original, heap, rewrite, made: Box::default() }
    }

    pub fn read(&self, span: Span, form: Form) -> Result<&str, HostError> {
        let heap = match self {
            Self::Here(heap) => heap,
            Self::Stored(digest, blobs, fetched) => match fetched.get() {
                Some(heap) => heap,
                None => blobs.get(*digest).map(|heap| fetched.get_or_init(|| heap))?,
            },
            Self::Lazy(heap, fetched) => {
                let fetch =
                    || Ok(fetched.keep(span, String::from_utf8(heap.read(span)?).map_err(|_| damaged())?));
                return fetched.get(span).map_or_else(fetch, Ok);
            }
            Self::Rewritten { original, heap, rewrite, made } => {
                let make = || match rewrite(heap(original).read(span, form)?, form) {
                    Cow::Borrowed(unchanged) => Ok(unchanged),
                    Cow::Owned(changed) => Ok(made.keep(span, changed)),
                };
                return made.get(span).map_or_else(make, Ok);
            }
        };
        heap.get(span.range()).and_then(|bytes| str::from_utf8(bytes).ok()).ok_or_else(damaged)
    }
}
