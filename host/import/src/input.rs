//! Tells from a file's first bytes how it is packed, and unpacks it for its reader.

use std::fs::File;
use std::io::{BufReader, Cursor, Read};
use std::path::Path;

use flate2::read::MultiGzDecoder;

use crate::formats::{inspect, opencode_database};
use crate::read::stream;
use crate::records::too_long;
use crate::sink::Sink;
use crate::{Format, ImportError, Reason, limits};

/// A tar archive has `ustar` at this offset.
const TAR_MARK: usize = 257;

pub enum Input<'a> {
    File(File, &'a Path),
    Pipe(Box<dyn Read>),
}

/// A file's name without its extension. Compressing it does not change that.
pub fn stem_of(path: &Path) -> String {
    let is_compressed = path.extension().is_some_and(|extension| extension == "zst" || extension == "gz");
    let path = if is_compressed { path.with_extension("") } else { path.into() };
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

impl Input<'_> {
    /// Reads all of it, or returns why it is no transcript to read.
    pub fn read(mut self, named: bool, sink: &mut Sink) -> Result<Option<Reason>, ImportError> {
        let mut magic = Vec::new();
        self.reader().take(4).read_to_end(&mut magic)?;
        let allows = |format| sink.options.format.is_none_or(|wanted| wanted == format);
        let found = |is_transcript: bool| (!is_transcript).then_some(Reason::NotATranscript);
        match (&magic[..], &self) {
            (b"PK\x03\x04", _) if allows(Format::Inspect) => self.archive(magic, sink).map(found),
            (b"SQLi", Self::File(_, path)) if allows(Format::Opencode) => {
                opencode_database::read(path, sink).map(found)
            }
            ([0x1f, 0x8b, ..], _) => unpacked(MultiGzDecoder::new(magic.chain(self.reader())), named, sink),
            ([0x28, 0xb5, 0x2f, 0xfd], _) => {
                unpacked(zstd::Decoder::new(magic.chain(self.reader()))?, named, sink)
            }
            _ => stream(magic.chain(self.reader()), named, sink),
        }
    }

    fn reader(&mut self) -> &mut dyn Read {
        match self {
            Self::File(file, _) => file,
            Self::Pipe(pipe) => pipe,
        }
    }

    /// `start` has been read already. An archive is read from its end, so a pipe's is held in memory.
    fn archive(self, mut start: Vec<u8>, sink: &mut Sink) -> Result<bool, ImportError> {
        match self {
            Self::File(file, _) => inspect::archive(BufReader::new(file), sink),
            Self::Pipe(pipe) => {
                if pipe.take(limits::RECORD_BYTES as u64).read_to_end(&mut start)? == limits::RECORD_BYTES {
                    return Err(too_long());
                }
                inspect::archive(Cursor::new(start), sink)
            }
        }
    }
}

fn unpacked(mut input: impl Read, named: bool, sink: &mut Sink) -> Result<Option<Reason>, ImportError> {
    let mut start = Vec::new();
    if let Err(error) = input.by_ref().take(TAR_MARK as u64 + 5).read_to_end(&mut start) {
        return Ok(Some(Reason::Unreadable(format!("the compressed file is damaged: {error}"))));
    }
    if start.get(TAR_MARK..) == Some(b"ustar") {
        return Ok(Some(Reason::Archive));
    }
    stream(start.chain(input), named, sink)
}
