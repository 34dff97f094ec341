//! Stands between the client on this process's standard streams and a server that speaks Streamable HTTP.
//!
//! The relay is the one that a local server gets. Each request that it lets through has a thread until it is answered.

mod endpoint;
mod events;
mod mirror;
mod session;

use std::collections::HashMap;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, Once};

use serde_json::Value;

pub use self::endpoint::Endpoint;
use self::session::Session;
use crate::mcp::proxy::{GRACE, aside, relay_client, tell_client};
use crate::mcp::relay::Relay;
use crate::mcp::wire::{self, INTERNAL_ERROR};
use crate::mcp::{Judging, locked, strict};
use crate::stop_signal;

const MAX_OPEN_REQUESTS: usize = 256;

struct Remote {
    relay: Mutex<Relay>,
    session: Session,
    /// By the JSON of its id, whether a request's stream is to be closed.
    open: Mutex<HashMap<String, Arc<AtomicBool>>>,
    answered: Condvar,
    /// Whether the client's last request came without a handshake.
    is_stateless: AtomicBool,
    listening: Once,
    stack_bytes: usize,
}

/// Returns when the client has left. `stack_bytes` is what a thread needs in order to judge.
pub fn proxy_remote(endpoint: Endpoint, judging: Judging, stack_bytes: usize) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let remote = Arc::new(Remote {
        relay: Mutex::new(Relay::new(judging)?),
        session: Session::new(endpoint),
        open: Mutex::default(),
        answered: Condvar::new(),
        is_stateless: AtomicBool::new(false),
        listening: Once::new(),
        stack_bytes,
    });
    let shared = remote.clone();
    let client_left = aside(stack_bytes, move || {
        relay_client(&shared.relay, io::stdin(), |line| shared.pass_on(line))?;
        drop(shared.answered.wait_timeout_while(locked(&shared.open), GRACE, |open| !open.is_empty()));
        Ok(())
    })?;
    runtime.block_on(async {
        tokio::select! {
            _ = stop_signal() => {}
            _ = client_left => {}
        }
    });
    remote.session.end();
    Ok(())
}

impl Remote {
    fn hear(&self, line: Vec<u8>) {
        let lines = locked(&self.relay).hear_server(line);
        _ = lines.iter().try_for_each(|line| tell_client(line));
    }

    /// Notifications, responses and the handshake go in order, since the server may depend on that.
    fn pass_on(self: &Arc<Self>, line: Vec<u8>) -> io::Result<()> {
        let message: Value = serde_json::from_slice(&line)?;
        let id = strict::request_id(&message);
        if id.is_null() {
            return self.tell(&message, &line);
        }
        self.is_stateless.store(wire::is_stateless(&message), Ordering::Relaxed);
        let cancelled = Arc::new(AtomicBool::new(false));
        if locked(&self.open).len() >= MAX_OPEN_REQUESTS {
            let reason =
                format!("sprag: not sent, as {MAX_OPEN_REQUESTS} requests are unanswered. Try again later.");
            self.hear(wire::line(&wire::error(id, INTERNAL_ERROR, &reason)));
        } else if message["method"] == "initialize" {
            self.ask(&message, &line, &cancelled);
        } else {
            locked(&self.open).insert(id.to_string(), cancelled.clone());
            self.spawn(move |remote| remote.ask(&message, &line, &cancelled))?;
        }
        Ok(())
    }

    fn tell(self: &Arc<Self>, message: &Value, line: &[u8]) -> io::Result<()> {
        let is_cancellation = message["method"] == "notifications/cancelled";
        if is_cancellation
            && let Some(cancelled) = locked(&self.open).get(&message["params"]["requestId"].to_string())
        {
            cancelled.store(true, Ordering::Relaxed);
        }
        // Without a handshake, the closing of the stream is all that the server is told.
        if self.is_stateless.load(Ordering::Relaxed) && is_cancellation {
            return Ok(());
        }
        if let Err(cause) = self.session.tell(line) {
            tracing::warn!("sprag: {} did not take a message: {cause}", self.session.endpoint.origin());
        }
        let mut started = Ok(());
        if message["method"] == "notifications/initialized" {
            self.listening.call_once(|| {
                started = self.spawn(|remote| remote.session.listen(&|line| remote.hear(line)))
            });
        }
        started
    }

    fn ask(&self, request: &Value, line: &[u8], cancelled: &Arc<AtomicBool>) {
        let answer =
            self.session.ask(request, line, cancelled, &|line| self.hear(line)).unwrap_or_else(|cause| {
                let reason = format!("sprag: no answer from {}: {cause}", self.session.endpoint.origin());
                wire::line(&wire::error(&request["id"], INTERNAL_ERROR, &reason))
            });
        self.hear(answer);
        // The client may have used the id again already.
        locked(&self.open).retain(|_, other| !Arc::ptr_eq(other, cancelled));
        self.answered.notify_all();
    }

    fn spawn(self: &Arc<Self>, work: impl FnOnce(&Self) + Send + 'static) -> io::Result<()> {
        let remote = self.clone();
        std::thread::Builder::new().stack_size(self.stack_bytes).spawn(move || work(&remote)).map(drop)
    }
}
