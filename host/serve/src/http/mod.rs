//! The socket's operations over HTTP, each as `POST /v1/OP`. `openapi.json` describes them.

mod access;
mod body;
mod connection;
mod decode;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::header::{ALLOW, CACHE_CONTROL, CONNECTION, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use hyper::http::request::Parts;
use hyper::{Method, StatusCode};
use serde_json::{Value, json};
use sprag_model::Hinted;
use tokio::sync::Semaphore;

use self::access::Caller;
pub use self::access::{OPERATOR_TOKEN, TOKEN, Tokens};
pub(crate) use self::connection::accept;
pub use self::decode::{Labelling, OPERATIONS, Operation, decode};
use crate::server::Shared;
use crate::{Error, MAX_MESSAGE_BYTES, Monitor, Result};

const OPENAPI: &str = include_str!("../../openapi.json");
const JSON: &str = "application/json";
const OPENMETRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
/// The limit on every body but that of `command`, which carries modules.
const MAX_BODY_BYTES: usize = 16 << 20;
/// The limit on all bodies together that are being read or answered.
const MAX_BYTES_IN_FLIGHT: usize = 256 << 20;
/// A larger body takes so long to parse that other connections must not wait for it.
const SMALL_BODY_BYTES: usize = 64 << 10;
const ANSWER_WITHIN: Duration = Duration::from_secs(60);
/// For the operations that may build a module or run a project's tests.
const LONG_WORK_WITHIN: Duration = Duration::from_secs(15 * 60);

/// What HTTP offers besides the socket's operations. Both methods may block.
pub trait Administration: Send + Sync {
    /// The number of the generation in force. An error says that no call can be judged.
    fn generation(&self) -> Result<u64>;

    /// Gives the episode's label and marks as they then stand.
    fn label(&self, change: Labelling) -> Result<Value>;
}

pub struct Http {
    pub tokens: Tokens,
    /// The names, besides `localhost`, by which a server on loopback may be reached.
    pub hosts: Vec<String>,
    pub offers_commands: bool,
    pub administration: Arc<dyn Administration>,
    pub monitor: Arc<Monitor>,
}

type Response = hyper::Response<Full<Bytes>>;

/// Why a request gets no answer.
#[derive(Debug)]
struct Refusal(StatusCode, String);

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::Malformed(_) => StatusCode::BAD_REQUEST,
            Error::NotFound(_) => StatusCode::NOT_FOUND,
            Error::Refused(_) | Error::Live(sprag_live::Error::Pack(_)) => StatusCode::UNPROCESSABLE_ENTITY,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self(status, error.with_next_step())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Route {
    Health,
    Metrics,
    Description,
    Operation(&'static str),
    Unknown,
}

impl Route {
    fn of(path: &str) -> Self {
        match path {
            "/healthz" => Self::Health,
            "/metrics" => Self::Metrics,
            "/v1/openapi.json" => Self::Description,
            _ => OPERATIONS
                .into_iter()
                .find(|&op| path.strip_prefix("/v1/") == Some(op))
                .map_or(Self::Unknown, Self::Operation),
        }
    }

    fn method(self) -> &'static str {
        if matches!(self, Self::Operation(_)) { "POST" } else { "GET" }
    }

    /// In the metrics.
    fn name(self) -> &'static str {
        if let Self::Operation(op) = self { op } else { "other" }
    }
}

/// Answers the requests that reach one address.
pub(crate) struct Front {
    offer: Http,
    is_on_loopback: bool,
    shared: Arc<Shared>,
    /// One permit for each byte.
    memory: Arc<Semaphore>,
}

impl Front {
    pub fn new(offer: Http, address: SocketAddr, shared: Arc<Shared>) -> Arc<Self> {
        let memory = Arc::new(Semaphore::new(MAX_BYTES_IN_FLIGHT));
        Arc::new(Self { offer, is_on_loopback: address.ip().is_loopback(), shared, memory })
    }

    async fn respond(&self, request: hyper::Request<Incoming>) -> Response {
        let (started, (head, body)) = (Instant::now(), request.into_parts());
        let (route, caller) = (Route::of(head.uri.path()), self.offer.tokens.caller(&head.headers));
        let (status, media_type, content) = match self.answer(route, caller, &head, body).await {
            Ok((media_type, content)) => (StatusCode::OK, media_type, content),
            Err(Refusal(status, why)) => (status, JSON, json!({ "error": why }).to_string()),
        };
        self.offer.monitor.answered(route.name(), status.as_str(), started.elapsed());
        let mut response = hyper::Response::builder()
            .status(status)
            .header(CONTENT_TYPE, media_type)
            .header(CACHE_CONTROL, "no-store");
        response = match status.as_u16() {
            401 => response.header(WWW_AUTHENTICATE, "Bearer"),
            405 => response.header(ALLOW, route.method()),
            503 => response.header(RETRY_AFTER, "1"),
            _ => response,
        };
        // A stranger may not hold on to one of the connections, and a body that was not read cannot be skipped.
        if caller.is_none() || !matches!(status.as_u16(), 200 | 400 | 422) {
            response = response.header(CONNECTION, "close");
        }
        response.body(Full::from(content)).expect("the headers are fixed")
    }

    /// The media type and the content of a successful answer.
    async fn answer(
        &self,
        route: Route,
        caller: Option<Caller>,
        head: &Parts,
        body: Incoming,
    ) -> Result<(&'static str, String), Refusal> {
        access::keep_browsers_out(&head.headers, self.is_on_loopback.then_some(self.offer.hosts.as_slice()))?;
        if caller.is_none() && route != Route::Health {
            let why = format!(
                "the token is missing or wrong; send `Authorization: Bearer` with the server's `{TOKEN}`"
            );
            return Err(Refusal(StatusCode::UNAUTHORIZED, why));
        }
        let method = if head.method == Method::HEAD { "GET" } else { head.method.as_str() };
        let value = match route {
            Route::Unknown => {
                let why = "there is no such path; `GET /v1/openapi.json` lists them";
                return Err(Refusal(StatusCode::NOT_FOUND, why.into()));
            }
            _ if method != route.method() => {
                return Err(Refusal(
                    StatusCode::METHOD_NOT_ALLOWED,
                    format!("use `{}` on this path", route.method()),
                ));
            }
            Route::Description => return Ok((JSON, OPENAPI.to_owned())),
            Route::Metrics => return Ok((OPENMETRICS, self.offer.monitor.metrics(self.generation().await))),
            Route::Health => {
                let why = || {
                    Refusal(
                        StatusCode::SERVICE_UNAVAILABLE,
                        "the store cannot be read; run `sprag doctor`".into(),
                    )
                };
                json!({ "generation": self.generation().await.ok_or_else(why)? })
            }
            Route::Operation("label") if caller != Some(Caller::Operator) => {
                let why = format!("only the operator may label; send the server's `{OPERATOR_TOKEN}`");
                return Err(Refusal(StatusCode::FORBIDDEN, why));
            }
            Route::Operation("command") if !self.offer.offers_commands => {
                let why = "this server runs no commands; propose where the rules are made";
                return Err(Refusal(StatusCode::FORBIDDEN, why.into()));
            }
            Route::Operation(op) => self.operate(op, body).await?,
        };
        Ok((JSON, format!("{{\"ok\":{value}}}")))
    }

    /// It does not wait for the threads that judge, since a server that is busy is still healthy.
    async fn generation(&self) -> Option<u64> {
        let administration = self.offer.administration.clone();
        tokio::task::spawn_blocking(move || administration.generation().ok()).await.ok()?
    }

    async fn operate(&self, op: &'static str, body: Incoming) -> Result<Value, Refusal> {
        let most = if op == "command" { MAX_MESSAGE_BYTES as usize } else { MAX_BODY_BYTES };
        let (bytes, held) = body::read(body, most, &self.memory).await?;
        let operation = match bytes.len() {
            ..=SMALL_BODY_BYTES => decode(op, &bytes),
            _ => tokio::task::block_in_place(|| decode(op, &bytes)),
        }?;
        drop(bytes);
        let answering = async {
            match operation {
                Operation::Shared(request) => self.shared.answer(request, held).await,
                Operation::Label(change) => {
                    let administration = self.offer.administration.clone();
                    self.shared.workers.run(move || administration.label(change)).await
                }
            }
        };
        let limit = if matches!(op, "command" | "hook" | "stop") { LONG_WORK_WITHIN } else { ANSWER_WITHIN };
        match tokio::time::timeout(limit, answering).await {
            Ok(answer) => Ok(answer?),
            Err(_) => {
                let why = format!(
                    "there was no answer within {} s; send the request again, with `retry`",
                    limit.as_secs()
                );
                Err(Refusal(StatusCode::SERVICE_UNAVAILABLE, why))
            }
        }
    }
}
