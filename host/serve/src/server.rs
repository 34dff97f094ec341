//! Takes requests from any number of connections. Each connection's are answered in order.

use std::fs::{self, Permissions};
use std::io;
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
use tokio::sync::Semaphore;

use crate::protocol::{Reply, line};
use crate::workers::Workers;
use crate::{Commands, Error, MAX_MESSAGE_BYTES, Request, Result, Service, command};

/// How many commands run at once. Further ones wait.
const COMMANDS_AT_ONCE: usize = 4;

/// What a server offers.
pub struct Offer {
    pub service: Arc<dyn Service>,
    pub commands: Box<dyn Commands>,
    /// How many threads answer for the service, and the stack of each.
    pub threads: usize,
    pub stack_bytes: usize,
}

struct Shared {
    workers: Workers,
    commands: Box<dyn Commands>,
    command_room: Semaphore,
}

/// It serves in the background until it is dropped.
pub struct Server {
    runtime: Runtime,
    shared: Arc<Shared>,
    socket: Option<PathBuf>,
}

impl Server {
    pub fn start(offer: Offer) -> Result<Self> {
        let workers = Workers::start(&offer.service, offer.threads, offer.stack_bytes).map_err(|cause| {
            Error::Refused(format!(
                "cannot start the server's threads: {cause}; raise `ulimit -v` or `ulimit -u`"
            ))
        })?;
        let shared = Arc::new(Shared {
            workers,
            commands: offer.commands,
            command_room: Semaphore::new(COMMANDS_AT_ONCE),
        });
        Ok(Self {
            runtime: Builder::new_multi_thread().worker_threads(1).enable_all().build()?,
            shared,
            socket: None,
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
        self.runtime.spawn(accept(listener, self.shared.clone()));
        Ok(())
    }

    /// Serves the one client at the other end of standard input and output, until it leaves.
    pub fn serve_standard_streams(&self) -> Result<()> {
        Ok(self.runtime.block_on(converse(tokio::io::stdin(), tokio::io::stdout(), &self.shared))?)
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

async fn accept(listener: UnixListener, shared: Arc<Shared>) {
    loop {
        match listener.accept().await {
            Ok((mut stream, _)) => {
                let shared = shared.clone();
                tokio::spawn(async move {
                    let (input, output) = stream.split();
                    // A client that leaves in the middle is no fault of the server's.
                    _ = converse(input, output, &shared).await;
                });
            }
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

async fn converse(
    input: impl AsyncRead + Unpin,
    mut output: impl AsyncWrite + Unpin,
    shared: &Shared,
) -> io::Result<()> {
    let (mut input, mut greeted) = (BufReader::new(input), false);
    loop {
        let mut message = Vec::new();
        let length = (&mut input).take(MAX_MESSAGE_BYTES).read_until(b'\n', &mut message).await? as u64;
        let too_large = length == MAX_MESSAGE_BYTES && !message.ends_with(b"\n");
        let answer = match serde_json::from_slice(&message) {
            _ if length == 0 => return Ok(()),
            _ if too_large => Err(Error::TooLarge),
            _ if message.trim_ascii().is_empty() => continue,
            Err(error) => Err(error.into()),
            Ok(hello @ Request::Hello { .. }) => {
                shared.workers.answer(hello).await.inspect(|_| greeted = true)
            }
            Ok(_) if !greeted => Err(Error::Refused("begin with `hello`".into())),
            Ok(Request::Command { args, files }) => tokio::select! {
                outcome = shared.run(&args, files) => outcome,
                () = departure(&mut input) => return Ok(()),
            },
            Ok(request) => shared.workers.answer(request).await,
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
    async fn run(&self, args: &[String], files: crate::Parcel) -> Result<Value> {
        let _room = self.command_room.acquire().await;
        Ok(serde_json::to_value(command::run(&*self.commands, args, files).await?)?)
    }
}

/// Ends when the client does, unless it has sent a further request.
async fn departure(input: &mut (impl AsyncBufReadExt + Unpin)) {
    if input.fill_buf().await.is_ok_and(|waiting| !waiting.is_empty()) {
        std::future::pending::<()>().await;
    }
}
