//! A Python module's bytecode. The interpreter compiles it once, under the usual limits.
//!
//! Its entry in the cache is the workspace's path, a zero byte, the bytecode and a checksum.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use sprag_model::{Artifact, Blobs, Digest, FaultKind, HostError, Stop};
use sprag_python::cache::Cache;
use sprag_python::{Header, Interpreter};

use crate::context::Context;
use crate::failure::stop;
use crate::mounts::{Files, Mounts};
use crate::run::export;
use crate::{Shared, native_code};

pub(crate) struct Program {
    pub workspace: String,
    /// Only while it is compiled, after which the bytecode holds them.
    pub arguments: Vec<String>,
    pub bytecode: Vec<u8>,
    pub interpreter: Arc<Interpreter>,
}

impl Program {
    /// The inner error is the module's fault.
    pub fn of(
        shared: &Shared,
        digest: Digest,
        blobs: &Arc<dyn Blobs>,
    ) -> Result<Result<Self, Stop>, HostError> {
        let interpreter = shared.python.interpreter().clone();
        let name = format!("{}-{}.bytecode", digest.hex(), interpreter.id().short());
        if let Some((workspace, bytecode)) = shared.cache.find(&name, |path| read(path, &name))? {
            return Ok(Ok(Self { workspace, arguments: Vec::new(), bytecode, interpreter }));
        }
        let artifact = Artifact::parse(blobs.get(digest)?).map_err(HostError::other)?;
        let (entry, files) = (&artifact.package().entry, &artifact.package().files);
        let header = match Header::parse(files.get(entry).map_or(&[], |source| source)) {
            Ok(header) => header,
            Err(error) => {
                return Ok(Err(stop(FaultKind::Trap, format!("{entry}:{}: {}", error.line, error.message))));
            }
        };
        let workspace = header.workspace_path().to_owned();
        let mut program = Self { workspace, arguments: Vec::new(), bytecode: Vec::new(), interpreter };

        let mounts = Arc::new(Mounts::standard(digest, blobs.clone()).for_scripts(&program.workspace));
        let mut context =
            Context::new(shared.options.limits.python_checker, None, Files::new(mounts, None, None));
        // The compiler may need the standard library, for a source file in an uncommon encoding.
        context.python = Some(Arc::new(Self {
            workspace: String::new(),
            arguments: header.args,
            bytecode: Vec::new(),
            interpreter: program.interpreter.clone(),
        }));
        let lane = shared.engines.lock_lane();
        let prepared = &shared.python.loaded(shared, lane.index)?.prepared;
        let compile =
            export::<Arguments, Vec<u8>>(prepared.component(), "compile").map_err(HostError::other)?;
        let arguments: Arguments =
            (entry.clone(), program.workspace.clone(), header.env.into_iter().collect());
        program.bytecode = match prepared.run(&lane, context, &compile, arguments, Ok)?.0.answer {
            Ok(bytecode) => bytecode,
            Err(stop) => return Ok(Err(stop)),
        };
        if let Err(error) = program.write(&shared.cache, &name) {
            tracing::warn!("{error}");
        }
        Ok(Ok(program))
    }

    fn write(&self, cache: &Cache, name: &str) -> Result<(), HostError> {
        let mut entry = [self.workspace.as_bytes(), &self.bytecode].join(&0);
        entry.extend(native_code::checksum(name, &entry));
        let folder = cache.writable()?;
        let written = tempfile::NamedTempFile::new_in(folder).and_then(|mut file| {
            file.write_all(&entry)?;
            Ok(file.persist(folder.join(name))?)
        });
        written.map(|_| cache.keep(&folder.join(name))).map_err(|error| cache.unwritable(error))
    }
}

/// The entry file, the workspace's path and the variables.
type Arguments = (String, String, Vec<(String, String)>);

fn read(path: &Path, name: &str) -> Option<(String, Vec<u8>)> {
    let entry = std::fs::read(path).ok()?;
    let mut parts = native_code::unsealed(name, &entry)?.splitn(2, |&byte| byte == 0);
    Some((str::from_utf8(parts.next()?).ok()?.into(), parts.next()?.into()))
}
