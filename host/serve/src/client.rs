//! A connection to a server. It blocks and starts no runtime, so that it costs a hook nothing.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use serde_json::Value;

use crate::protocol::{Reply, line};
use crate::{Error, Greeting, MAX_MESSAGE_BYTES, Request, Result, Service, VERSION};

pub struct Client {
    socket: PathBuf,
    stream: Mutex<BufReader<UnixStream>>,
}

impl Client {
    pub fn connect(socket: &Path) -> Result<(Self, Greeting)> {
        let unreachable = |cause| Error::Unreachable { socket: socket.to_owned(), cause };
        let stream = Mutex::new(BufReader::new(UnixStream::connect(socket).map_err(unreachable)?));
        let client = Self { socket: socket.to_owned(), stream };
        let greeting = serde_json::from_value(client.answer(Request::Hello { version: VERSION })?)?;
        Ok((client, greeting))
    }

    /// Greets the server and sends one request, in one write. `patience` limits the wait for the greeting.
    pub fn ask(mut stream: &UnixStream, request: &Request, patience: Duration) -> Result<Value> {
        stream.set_write_timeout(Some(patience))?;
        stream.set_read_timeout(Some(patience))?;
        stream.write_all(&[line(&Request::Hello { version: VERSION })?, line(request)?].concat())?;
        let (mut replies, mut reply) = (BufReader::new(stream.take(MAX_MESSAGE_BYTES)), Vec::new());
        replies.skip_until(b'\n')?;
        stream.set_read_timeout(None)?;
        replies.read_until(b'\n', &mut reply)?;
        answer_in(&reply)
    }

    fn exchange(&self, request: &[u8]) -> io::Result<Vec<u8>> {
        let stream = &mut *self.stream.lock().unwrap_or_else(PoisonError::into_inner);
        stream.get_mut().write_all(request)?;
        let mut reply = Vec::new();
        stream.take(MAX_MESSAGE_BYTES).read_until(b'\n', &mut reply)?;
        if reply.ends_with(b"\n") { Ok(reply) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }
}

impl Service for Client {
    fn answer(&self, request: Request) -> Result<Value> {
        let unreachable = |cause| Error::Unreachable { socket: self.socket.clone(), cause };
        answer_in(&self.exchange(&line(&request)?).map_err(unreachable)?)
    }
}

fn answer_in(reply: &[u8]) -> Result<Value> {
    match serde_json::from_slice(reply)? {
        Reply::Ok(value) => Ok(value),
        Reply::Error(message) => Err(Error::Refused(message)),
    }
}
