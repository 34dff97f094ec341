//! Takes requests from any number of connections. Each connection's are answered in order.

use std::fs::{self, Permissions};
use std::io;
use std::net::{SocketAddr, TcpListener};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use sprag_model::Hinted;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::UnixListener;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::{Semaphore, watch};

use crate::http::{self, Http};
use crate::protocol::{Reply, line};
use crate::supervise::{STOPPING, Signals};
use crate::workers::Workers;
use crate::{Commands, Error, MAX_MESSAGE_BYTES, Request, Result, Service, command};

/// How many commands run at once. Further ones wait.
const COMMANDS_AT_ONCE: usize = 4;
/// How long a server that is asked to end waits for the requests that it has begun.
const GRACE: Duration = Duration::from_secs(10);

/// What a server offers.
pub struct Offer {
    pub service: Arc<dyn Service>,
    pub commands: Box<dyn Commands>,
    /// How many threads answer for the service, and the stack of each.
    pub threads: usize,
    pub stack_bytes: usize,
}

/// Turns true when the server is to end. The server waits for as long as one of these is held.
pub(crate) type Ending = watch::Receiver<bool>;

pub(crate) async fn ended(ending: &mut Ending) {
    _ = ending.wait_for(|&is_ending| is_ending).await;
}

/// What the socket and HTTP have in common.
pub(crate) struct Shared {
    pub workers: Workers,
    service: Arc<dyn Service>,
    commands: Box<dyn Commands>,
    command_room: Semaphore,
}

/// It serves in the background until it is dropped.
pub struct Server {
    runtime: Runtime,
    shared: Arc<Shared>,
    socket: Option<PathBuf>,
    ending: watch::Sender<bool>,
}

impl Server {
    pub fn start(offer: Offer) -> Result<Self> {
        let workers = Workers::start(offer.threads, offer.stack_bytes).map_err(|cause| {
            Error::Refused(format!(
                "cannot start the server's threads: {cause}; raise `ulimit -v` or `ulimit -u`"
            ))
        })?;
        let shared = Arc::new(Shared {
            workers,
            service: offer.service,
            commands: offer.commands,
            command_room: Semaphore::new(COMMANDS_AT_ONCE),
        });
        Ok(Self {
            runtime: Builder::new_multi_thread().worker_threads(1).enable_all().build()?,
            shared,
            socket: None,
            ending: watch::Sender::new(false),
        })
    }

    /// Listens on a socket that only this user can open. One that a dead server left is replaced.
    pub fn listen(&mut self, socket: &Path) -> Result<()> {
        let refused = |cause| Error::Refused(format!("cannot listen on `{}`: {cause}", socket.display()));
        if socket.symlink_metadata().is_ok_and(|found| found.file_type().is_socket()) {
            if UnixStream::connect(socket).is_ok() {
                return Err(refused("a server is running there".to_owned()));
            }
            fs::remove_file(socket)?;
        }
        let _inside = self.runtime.enter();
        let listener = UnixListener::bind(socket).map_err(|cause| refused(cause.to_string()))?;
        self.socket = Some(socket.to_owned());
        fs::set_permissions(socket, Permissions::from_mode(0o600))?;
        self.runtime.spawn(accept(listener, self.shared.clone(), self.ending.subscribe()));
        Ok(())
    }

    /// Listens on `address` and nowhere else. Gives the address, with the port that was picked for port 0.
    pub fn listen_http(&self, address: &str, offer: Http) -> Result<SocketAddr> {
        let listener = TcpListener::bind(address).map_err(|cause| {
            Error::Refused(format!(
                "cannot listen on `{address}`: {cause}; give a host and a free port, such as `127.0.0.1:8080`"
            ))
        })?;
        listener.set_nonblocking(true)?;
        let (bound, _inside) = (listener.local_addr()?, self.runtime.enter());
        let front = http::Front::new(offer, bound, self.shared.clone());
        self.runtime.spawn(http::accept(listener.try_into()?, front, self.ending.subscribe()));
        Ok(bound)
    }

    /// Serves until this process is asked to end, and then answers the requests that it has begun. A second
    /// signal ends it at once. `announce` is called when a signal can no longer kill the process.
    pub fn serve_until_stopped<E: From<io::Error>>(
        self,
        announce: impl FnOnce() -> Result<(), E>,
    ) -> Result<(), E> {
        let mut signals = self.block_on(async { Signals::catch(&STOPPING) })?;
        announce()?;
        self.block_on(async {
            signals.next().await;
            self.ending.send_replace(true);
            tokio::select! {
                _ = tokio::time::timeout(GRACE, self.ending.closed()) => {}
                _ = signals.next() => {}
            }
        });
        Ok(())
    }

    /// Serves the one client at the other end of standard input and output, until it leaves.
    pub fn serve_standard_streams(&self) -> Result<()> {
        let (input, output) = (tokio::io::stdin(), tokio::io::stdout());
        Ok(self.block_on(converse(input, output, &self.shared, self.ending.subscribe()))?)
    }

    pub fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.block_on(work)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.socket.iter().for_each(|socket| _ = fs::remove_file(socket));
    }
}

/// The next connection that `accept` gives, or none once the server is to end.
pub(crate) async fn next_connection<T, A, F>(accept: impl Fn() -> F, ending: &mut Ending) -> Option<T>
where
    F: Future<Output = io::Result<(T, A)>>,
{
    loop {
        let accepted = tokio::select! {
            accepted = accept() => accepted.map(|(stream, _)| stream),
            () = ended(ending) => return None,
        };
        match accepted {
            Ok(stream) => return Some(stream),
            Err(error) => tracing::warn!("cannot accept a connection: {error}"),
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

async fn accept(listener: UnixListener, shared: Arc<Shared>, mut ending: Ending) {
    while let Some(mut stream) = next_connection(|| listener.accept(), &mut ending).await {
        let (shared, ending) = (shared.clone(), ending.clone());
        tokio::spawn(async move {
            let (input, output) = stream.split();
            // A client that leaves in the middle is no fault of the server's.
            _ = converse(input, output, &shared, ending).await;
        });
    }
}

async fn converse(
    input: impl AsyncRead + Unpin,
    mut output: impl AsyncWrite + Unpin,
    shared: &Shared,
    mut ending: Ending,
) -> io::Result<()> {
    let (mut input, mut greeted) = (BufReader::new(input), false);
    loop {
        let mut message = Vec::new();
        let mut next = (&mut input).take(MAX_MESSAGE_BYTES);
        let length = tokio::select! {
            biased;
            () = ended(&mut ending) => return Ok(()),
            length = next.read_until(b'\n', &mut message) => length? as u64,
        };
        let too_large = length == MAX_MESSAGE_BYTES && !message.ends_with(b"\n");
        let answer = match serde_json::from_slice(&message) {
            _ if length == 0 => return Ok(()),
            _ if too_large => Err(Error::TooLarge),
            _ if message.trim_ascii().is_empty() => continue,
            Err(error) => Err(error.into()),
            // A greeting runs no guest, so it need not wait for a worker.
            Ok(hello @ Request::Hello { .. }) => shared.service.answer(hello).inspect(|_| greeted = true),
            Ok(_) if !greeted => Err(Error::Refused("begin with `hello`".into())),
            Ok(command @ Request::Command { .. }) => tokio::select! {
                outcome = shared.answer(command, ()) => outcome,
                () = departure(&mut input) => return Ok(()),
            },
            Ok(request) => shared.answer(request, ()).await,
        };
        let reply = answer.and_then(|value| line(&Reply::Ok(value)));
        output
            .write_all(
                &reply
                    .or_else(|error| line(&Reply::Error(error.with_next_step())))
                    .map_err(io::Error::other)?,
            )
            .await?;
        output.flush().await?;
        if too_large {
            return Ok(());
        }
    }
}

impl Shared {
    /// `held` is dropped when the request is, which may be after its client has left.
    pub async fn answer(&self, request: Request, held: impl Send + 'static) -> Result<Value> {
        if let Request::Command { args, files } = request {
            let _room = self.command_room.acquire().await;
            return Ok(serde_json::to_value(command::run(&*self.commands, &args, files).await?)?);
        }
        let service = self.service.clone();
        let job = move || {
            let _held = held;
            service.answer(request)
        };
        self.workers.run(job).await
    }
}

/// Ends when the client does, unless it has sent a further request.
async fn departure(input: &mut (impl AsyncBufReadExt + Unpin)) {
    if input.fill_buf().await.is_ok_and(|waiting| !waiting.is_empty()) {
        std::future::pending::<()>().await;
    }
}
