//! A Python module's bytecode. The interpreter compiles it once, under the usual limits.
//!
//! Its entry in the cache is the workspace's path, a zero byte, the bytecode and a checksum.

use std::io::{self, Write};
use std::sync::Arc;

use sprag_model::{Artifact, Blobs, Digest, FaultKind, HostError, Stop};
use sprag_python::{Header, Interpreter};

use crate::context::Context;
use crate::failure::stop;
use crate::mounts::{Files, Mounts};
use crate::run::export;
use crate::{Options, Shared, native};

pub(crate) struct Program {
    pub workspace: String,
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
        let interpreter = shared.python.interpreter.clone();
        let name = format!("{}-{}.bytecode", digest.hex(), Interpreter::digest().short());
        if let Some((workspace, bytecode)) = read(&shared.options, &name) {
            return Ok(Ok(Self { workspace, bytecode, interpreter }));
        }
        let artifact = Artifact::parse(blobs.get(digest)?).map_err(HostError::other)?;
        let (entry, files) = (&artifact.package().entry, &artifact.package().files);
        let header = match Header::parse(files.get(entry).map_or(&[], |source| source)) {
            Ok(header) => header,
            Err(error) => {
                return Ok(Err(stop(FaultKind::Trap, format!("{entry}:{}: {}", error.line, error.message))));
            }
        };
        let mut program =
            Self { workspace: header.workspace_path().into(), bytecode: Vec::new(), interpreter };

        let mounts = Arc::new(Mounts::standard(digest, blobs.clone()));
        let mut context = Context::new(shared.options.limits.python_checker, None, Files::new(mounts, None));
        // The compiler may need the standard library, for a source file in an uncommon encoding.
        context.python = Some(Arc::new(Self {
            workspace: String::new(),
            bytecode: Vec::new(),
            interpreter: program.interpreter.clone(),
        }));
        let turn = shared.engines.turn();
        let prepared = &shared.python.loaded(shared, turn.lane)?.prepared;
        let compile =
            export::<Arguments, Vec<u8>>(prepared.component(), "compile").map_err(HostError::other)?;
        let arguments: Arguments =
            (entry.clone(), program.workspace.clone(), header.env.into_iter().collect());
        program.bytecode = match prepared.run(&turn, context, &compile, arguments, Ok)?.0.answer {
            Ok(bytecode) => bytecode,
            Err(stop) => return Ok(Err(stop)),
        };
        if let Err(error) = program.write(&shared.options, &name) {
            tracing::warn!("cannot keep bytecode in `{}`: {error}", shared.options.cache.display());
        }
        Ok(Ok(program))
    }

    fn write(&self, options: &Options, name: &str) -> io::Result<()> {
        let mut entry = [self.workspace.as_bytes(), &self.bytecode].join(&0);
        entry.extend(native::checksum(name, &entry));
        let mut file = tempfile::NamedTempFile::new_in(&options.cache)?;
        file.write_all(&entry)?;
        Ok(file.persist(options.cache.join(name)).map(drop)?)
    }
}

/// The entry file, the workspace's path and the variables.
type Arguments = (String, String, Vec<(String, String)>);

fn read(options: &Options, name: &str) -> Option<(String, Vec<u8>)> {
    let entry = std::fs::read(options.cache.join(name)).ok()?;
    let mut parts = native::unsealed(name, &entry)?.splitn(2, |&byte| byte == 0);
    Some((str::from_utf8(parts.next()?).ok()?.into(), parts.next()?.into()))
}
