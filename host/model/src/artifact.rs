//! A built module: one file, whose SHA-256 is the module's digest.
//!
//! The file is a wasm component. A custom section named `sprag:package` holds the source and data
//! files. Where the source itself is what runs, the component holds that section and nothing else.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::{Carried, Digest, keywords};

const COMPONENT_HEADER: &[u8] = b"\0asm\x0d\0\x01\0";
const CORE_MODULE_HEADER: &[u8] = b"\0asm\x01\0\0\0";
const SECTION_NAME: &str = "sprag:package";
const PACKAGE_FORMAT: u8 = 1;
/// The folder, among a package's files, of what the module carries. A module's own files are never hidden.
const CARRIED_FOLDER: &str = ".sprag/";

keywords! {
    /// What runs a module.
    pub enum Runtime {
        /// The component's own code.
        Wasm = "wasm",
        /// The pinned interpreter component, with the entry file as its script.
        Python = "python",
        /// A confined process on the host.
        Native = "native",
        /// Nothing: the agent reads it.
        Text = "text",
    }
}

/// A module's source and data files, which it sees under `/module`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Package {
    pub runtime: Runtime,
    /// The path of the main source file. It is empty for a component that came without its source.
    pub entry: String,
    /// Contents by relative path, with `/` between the parts.
    pub files: BTreeMap<String, Bytes>,
}

impl Package {
    /// The file that holds a module's examples. Beside a single source file it is `NAME.examples.jsonl`.
    pub const EXAMPLES: &str = "examples.jsonl";

    /// Empty for a component that came without its source.
    pub fn entry_source(&self) -> &[u8] {
        self.files.get(&self.entry).map_or(&[], |content| content)
    }

    /// Each file that differs from `old`'s: its path, and its content before and after. The entry files are
    /// compared whatever their names, and come first.
    pub fn changes<'a>(&'a self, old: Option<&'a Self>) -> Vec<(&'a str, [&'a [u8]; 2])> {
        let mut files = BTreeMap::<Option<&str>, [Option<&[u8]>; 2]>::new();
        for (package, is_new) in old.map(|old| (old, false)).into_iter().chain([(self, true)]) {
            for (path, content) in &package.files {
                let [before, after] =
                    files.entry((*path != package.entry).then_some(path.as_str())).or_default();
                *(if is_new { after } else { before }) = Some(content.as_ref());
            }
        }
        let changed = files.into_iter().filter(|(_, [before, after])| before != after);
        changed
            .map(|(path, sides)| (path.unwrap_or(&self.entry), sides.map(Option::unwrap_or_default)))
            .collect()
    }
}

/// The section's payload, in postcard's encoding.
#[derive(Serialize, Deserialize)]
struct Payload<'a> {
    runtime: Runtime,
    entry: &'a str,
    #[serde(borrow)]
    files: BTreeMap<&'a str, &'a [u8]>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ArtifactError {
    #[error("it is a core wasm module, not a component; build it for the `wasm32-wasip2` target")]
    CoreModule,
    #[error("it is not a wasm component; precompiled and native code are never accepted")]
    NotWasm,
    #[error("it is cut short or damaged; build it again")]
    Damaged,
    #[error("it holds a file named `{0}`, which is not a plain relative path")]
    BadPath(String),
    #[error("it was built by a newer Sprag, in package format {0}; upgrade Sprag")]
    Newer(u8),
}

#[derive(Clone, Debug)]
pub struct Artifact {
    bytes: Bytes,
    package: Package,
    carried: Carried,
}

impl Artifact {
    /// Joins a package to the component compiled from it, if there is one.
    pub fn assemble(component: Option<&[u8]>, package: &Package) -> Result<Self, ArtifactError> {
        Self::carrying(component, package, &Carried::default())
    }

    pub fn carrying(
        component: Option<&[u8]>,
        package: &Package,
        carried: &Carried,
    ) -> Result<Self, ArtifactError> {
        let mut files = package.files.clone();
        files.extend(
            carried.0.iter().map(|(path, content)| (format!("{CARRIED_FOLDER}{path}"), content.clone())),
        );
        let files = files.iter().map(|(path, content)| (path.as_str(), content.as_ref())).collect();
        let payload = Payload { runtime: package.runtime, entry: &package.entry, files };
        // A wasm section is an id, a LEB128 length and a body: postcard's encoding of `(u8, [u8])`.
        let start = component.unwrap_or(COMPONENT_HEADER).to_vec();
        let bytes = postcard::to_stdvec(&(SECTION_NAME, PACKAGE_FORMAT, payload))
            .and_then(|body| postcard::to_extend(&(0_u8, body), start))
            .map_err(|_| ArtifactError::Damaged)?;
        Self::parse(bytes.into())
    }

    pub fn parse(bytes: Bytes) -> Result<Self, ArtifactError> {
        let Some(mut rest) = bytes.strip_prefix(COMPONENT_HEADER) else {
            let core = bytes.starts_with(CORE_MODULE_HEADER);
            return Err(if core { ArtifactError::CoreModule } else { ArtifactError::NotWasm });
        };
        let mut package = Package { runtime: Runtime::Wasm, entry: String::new(), files: BTreeMap::new() };
        while !rest.is_empty() {
            let ((id, body), after) = take::<(u8, &[u8])>(rest)?;
            if id == 0
                && let (SECTION_NAME, payload) = take::<&str>(body)?
            {
                package = read_package(&bytes, payload)?;
            }
            rest = after;
        }
        // Any other file in that folder counts as the module's own, so that diffs show it.
        let is_carried = |path: &String, _: &mut _| {
            let is_known = |name: &str| {
                [Carried::PLACE, Carried::REQUIREMENTS].contains(&name) || name.starts_with(Carried::PACKAGES)
            };
            path.strip_prefix(CARRIED_FOLDER).is_some_and(is_known) && *path != package.entry
        };
        let carried = package.files.extract_if(.., is_carried);
        let carried =
            Carried(carried.map(|(path, content)| (path[CARRIED_FOLDER.len()..].into(), content)).collect());
        Ok(Self { bytes, package, carried })
    }

    pub fn bytes(&self) -> &Bytes {
        &self.bytes
    }

    pub fn digest(&self) -> Digest {
        Digest::of(&self.bytes)
    }

    pub fn package(&self) -> &Package {
        &self.package
    }

    pub fn carried(&self) -> &Carried {
        &self.carried
    }
}

/// Whether a relative path stays below its folder, and has only one spelling.
pub fn is_plain(path: &str) -> bool {
    path.split('/').all(|part| !matches!(part, "" | "." | "..") && !part.contains('\0'))
}

fn take<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<(T, &'a [u8]), ArtifactError> {
    postcard::take_from_bytes(bytes).map_err(|_| ArtifactError::Damaged)
}

fn read_package(whole: &Bytes, section: &[u8]) -> Result<Package, ArtifactError> {
    let (format, rest) = take::<u8>(section)?;
    if format != PACKAGE_FORMAT {
        return Err(ArtifactError::Newer(format));
    }
    let (payload, _) = take::<Payload>(rest)?;
    if let Some(path) = payload.files.keys().find(|path| !is_plain(path)) {
        return Err(ArtifactError::BadPath((*path).to_owned()));
    }
    if !payload.entry.is_empty() && !payload.files.contains_key(payload.entry) {
        return Err(ArtifactError::Damaged);
    }
    let files = payload.files.into_iter().map(|(path, content)| (path.to_owned(), whole.slice_ref(content)));
    Ok(Package { runtime: payload.runtime, entry: payload.entry.to_owned(), files: files.collect() })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn package(path: &str) -> Package {
        let files = [(path.to_owned(), Bytes::from(vec![b'x'; 300]))].into();
        Package { runtime: Runtime::Python, entry: path.to_owned(), files }
    }

    #[test]
    fn a_package_survives_the_file() {
        let built = Artifact::assemble(None, &package("a/rule.py")).unwrap();
        assert_eq!(Artifact::parse(built.bytes().clone()).unwrap().package(), &package("a/rule.py"));
    }

    #[test]
    fn other_files_are_refused_by_cause() {
        let built = Artifact::assemble(None, &package("rule.py")).unwrap();
        let refusal = |bytes: Bytes| Artifact::parse(bytes).unwrap_err();
        assert_eq!(refusal(built.bytes().slice(..100)), ArtifactError::Damaged);
        assert_eq!(refusal(CORE_MODULE_HEADER.into()), ArtifactError::CoreModule);
        assert_eq!(refusal("\x7fELF".into()), ArtifactError::NotWasm);
        assert_eq!(
            Artifact::assemble(None, &package("../x")).unwrap_err(),
            ArtifactError::BadPath("../x".into())
        );
    }
}
