//! opencode's database, `opencode.db`. Its rows hold the same JSON as an export.

use std::path::Path;

use rusqlite::{Connection, OpenFlags};

use super::{Format, opencode};
use crate::json::Json;
use crate::records::{Record, too_long};
use crate::sink::Sink;
use crate::{ImportError, Reason, limits};

const SESSIONS: &str = "SELECT id, parent_id, directory FROM session ORDER BY time_created, id";
const MESSAGES: &str = "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id";
const PARTS: &str = "SELECT data FROM part WHERE message_id = ? ORDER BY id";

impl From<rusqlite::Error> for ImportError {
    fn from(error: rusqlite::Error) -> Self {
        Self::new(format_args!("the database cannot be read: {error}"))
    }
}

/// Returns whether the database is opencode's.
pub fn read(path: &Path, sink: &mut Sink) -> Result<bool, ImportError> {
    let database = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    // opencode may be writing, so all is read from one snapshot.
    let snapshot = database.unchecked_transaction()?;
    let tables =
        "SELECT count(*) FROM sqlite_schema WHERE type = 'table' AND name IN ('session', 'message', 'part')";
    if snapshot.query_one(tables, [], |row| row.get::<_, u32>(0))? < 3 {
        return Ok(false);
    }
    sink.summary.format = Some(Format::Opencode);
    let (mut sessions, mut messages, mut parts) =
        (snapshot.prepare(SESSIONS)?, snapshot.prepare(MESSAGES)?, snapshot.prepare(PARTS)?);
    let mut sessions = sessions.query([])?;
    while let Some(session) = sessions.next()?.filter(|_| !sink.stopped()) {
        let (id, parent, folder): (String, Option<String>, String) = session.try_into()?;
        if !sink.wants(&folder) {
            continue;
        }
        let mut run = opencode::begin(&id, parent.as_deref(), &folder);
        let mut messages = messages.query([&id])?;
        while let Some(message) = messages.next()? {
            let (id, info): (String, String) = message.try_into()?;
            let parts = parts.query_map([id], |row| row.get(0))?.collect::<Result<Vec<String>, _>>()?;
            let text = format!("[{}]", [vec![info], parts].concat().join(","));
            if text.len() > limits::RECORD_BYTES {
                return Err(too_long());
            }
            match Record::new(text.as_bytes(), 1).json().as_ref().map(Json::items) {
                Ok([info, parts @ ..]) => opencode::message(&mut run, info, parts),
                _ => sink.skip(Reason::Unreadable("a message in the database is not JSON".into())),
            }
            sink.check(&mut run)?;
        }
        sink.emit_unless_empty(run)?;
    }
    Ok(true)
}
