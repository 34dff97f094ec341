//! Reading and writing files. A file is copied when it is first changed.

use super::nodes::Body;
use super::{Code, Error, NodeId, Overlay, Result};

impl Overlay {
    /// Up to `length` bytes, and none at the end of the file.
    pub fn read(&mut self, file: NodeId, offset: u64, length: u64) -> Result<&[u8]> {
        let content = self.content(file)?;
        let rest = &content[offset.min(content.len() as u64) as usize..];
        Ok(&rest[..length.min(rest.len() as u64) as usize])
    }

    pub fn write(&mut self, file: NodeId, offset: u64, bytes: &[u8]) -> Result<()> {
        if !bytes.is_empty() {
            let content = self.room(file, offset.saturating_add(bytes.len() as u64))?;
            content[offset as usize..][..bytes.len()].copy_from_slice(bytes);
        }
        Ok(())
    }

    pub fn set_size(&mut self, file: NodeId, size: u64) -> Result<()> {
        self.check_writable(file)?;
        if let (0, body @ Body::Unread { .. }) = (size, self.examined(file)?) {
            *body = Body::Written(Vec::new());
        }
        self.room(file, size)?.truncate(size as usize);
        Ok(())
    }

    fn content(&mut self, file: NodeId) -> Result<&[u8]> {
        if let Body::Unread { .. } = self.examined(file)? {
            let content = self.fetch(file, |lower, path| lower.read(path))?;
            self.usage.fetched_bytes += content.len() as u64;
            self.nodes[file.0].body = Body::Read(content);
        }
        match &self.nodes[file.0].body {
            Body::Read(content) => Ok(content),
            Body::Written(content) => Ok(content),
            _ => Err(Code::IsDirectory.into()),
        }
    }

    /// The file's own content, padded with zeros to at least `size`.
    fn room(&mut self, file: NodeId, size: u64) -> Result<&mut Vec<u8>> {
        self.check_writable(file)?;
        let growth = size.saturating_sub(self.content(file)?.len() as u64);
        self.usage.written_bytes = self.usage.written_bytes.saturating_add(growth);
        if self.usage.written_bytes > self.quota.bytes + 2 * self.usage.fetched_bytes {
            return Err(Error::Quota(format!("over {} MiB of data", self.quota.bytes >> 20)));
        }
        let body = &mut self.nodes[file.0].body;
        if let Body::Read(shared) = body {
            *body = Body::Written(shared.to_vec());
        }
        let Body::Written(content) = body else { unreachable!("its content was fetched") };
        content.resize(content.len() + growth as usize, 0);
        Ok(content)
    }
}
