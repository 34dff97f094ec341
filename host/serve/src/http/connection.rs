//! The life of a connection: how many there may be, how long each may keep the server waiting, and its end.

use std::convert::Infallible;
use std::io::{self, Write};
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::io::{AsyncRead, ReadBuf};
use tokio::net::tcp::OwnedReadHalf;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{interval, timeout};

use super::{Front, Response};
use crate::server::{Ending, ended, next_connection};

const MAX_CONNECTIONS: usize = 512;
/// Room for the connections and for the episodes' files. A process on macOS begins with 256.
const DESCRIPTORS: u64 = 4_096;
const MAX_HEAD_BYTES: usize = 64 << 10;
/// How long a client may take over a request's head.
pub(super) const PATIENCE: Duration = Duration::from_secs(5);
/// Longer than the 60 seconds for which many load balancers keep a connection, so that they close it first.
const IDLE: Duration = Duration::from_secs(75);
/// To close a connection with bytes unread resets it, and the client may never see why it was refused. So what it
/// still sends is discarded for this long.
const LINGER: Duration = Duration::from_secs(2);

pub(crate) async fn accept(listener: TcpListener, front: Arc<Front>, mut ending: Ending) {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let current = current.map(|current| current.max(DESCRIPTORS).min(maximum.unwrap_or(u64::MAX)));
    _ = setrlimit(Resource::Nofile, Rlimit { current, maximum });
    let room = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    while let Some(stream) = next_connection(|| listener.accept(), &mut ending).await {
        let Ok(place) = room.clone().try_acquire_owned() else {
            _ = turn_away(stream);
            front.offer.monitor.answered("other", "503", Duration::ZERO);
            continue;
        };
        let (front, ending) = (front.clone(), ending.clone());
        tokio::spawn(async move {
            serve(stream, front, ending).await;
            drop(place);
        });
    }
}

/// Reads nothing and waits for nothing.
fn turn_away(stream: TcpStream) -> io::Result<()> {
    let body =
        format!(r#"{{"error":"the server has its {MAX_CONNECTIONS} connections; try again shortly"}}"#);
    let response = format!(
        "HTTP/1.1 503 Service Unavailable\r\nRetry-After: 1\r\nConnection: close\r\n\
         Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    );
    stream.into_std()?.write_all(response.as_bytes())
}

/// What a connection waits for, and since when. hyper has one limit for an idle connection and a slow head, and
/// the first needs a long one and the second a short one.
#[derive(Clone, Copy)]
enum Waiting {
    RestOfHead(Instant),
    Answer,
    /// This also bounds the time that a client may take to read its answer.
    NextRequest(Instant),
}

struct Stage(Mutex<Waiting>);

impl Stage {
    fn now(&self) -> MutexGuard<'_, Waiting> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn is_overdue(&self) -> bool {
        match *self.now() {
            Waiting::RestOfHead(since) => since.elapsed() > PATIENCE,
            Waiting::Answer => false,
            Waiting::NextRequest(since) => since.elapsed() > IDLE,
        }
    }
}

/// Notes when the first byte of a request arrives.
struct Watched(OwnedReadHalf, Arc<Stage>);

impl AsyncRead for Watched {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let polled = Pin::new(&mut self.0).poll_read(context, buffer);
        let mut waiting = self.1.now();
        if polled.is_ready() && matches!(*waiting, Waiting::NextRequest(_)) {
            *waiting = Waiting::RestOfHead(Instant::now());
        }
        polled
    }
}

type Answering = Pin<Box<dyn Future<Output = Result<Response, Infallible>> + Send>>;

async fn serve(stream: TcpStream, front: Arc<Front>, mut ending: Ending) {
    _ = stream.set_nodelay(true);
    let stage = Arc::new(Stage(Mutex::new(Waiting::RestOfHead(Instant::now()))));
    let (input, output) = stream.into_split();
    let io = TokioIo::new(tokio::io::join(Watched(input, stage.clone()), output));
    let answering = stage.clone();
    let service = service_fn(move |request: hyper::Request<Incoming>| -> Answering {
        let (front, stage) = (front.clone(), answering.clone());
        *stage.now() = Waiting::Answer;
        Box::pin(async move {
            let response = front.respond(request).await;
            *stage.now() = Waiting::NextRequest(Instant::now());
            Ok(response)
        })
    });
    let mut connection = http1::Builder::new()
        .header_read_timeout(None)
        .max_buf_size(MAX_HEAD_BYTES)
        .serve_connection(io, service);
    let (mut checks, mut is_ending) = (interval(Duration::from_millis(500)), false);
    loop {
        tokio::select! {
            // A client that leaves in the middle is no fault of the server's.
            _ = &mut connection => break,
            () = ended(&mut ending), if !is_ending => {
                is_ending = true;
                Pin::new(&mut connection).graceful_shutdown();
            }
            _ = checks.tick() => {
                if stage.is_overdue() {
                    return;
                }
            }
        }
    }
    drop(ending);
    let (mut input, output) = connection.into_parts().io.into_inner().into_inner();
    drop(output);
    _ = timeout(LINGER, tokio::io::copy(&mut input, &mut tokio::io::sink())).await;
}
