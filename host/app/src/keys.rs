//! The operator's signing keys: making and reading them, and finding them so that a confined agent can be
//! kept from them.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use sprag_bundle::{PrivateKey, PublicKey};
use sprag_engine::Operator;
use sprag_model::Digest;
use sprag_model::text::decoded;

use crate::output::{self, OWNER_ONLY, USUAL};
use crate::refusal;
use crate::words::quoted;

pub const KEY_VARIABLE: &str = "SPRAG_SIGNING_KEY";
const MAX_FILE_BYTES: u64 = 1 << 20;
/// How the two files that `key new` writes begin.
const PRIVATE_KEY: &[u8] = b"-----BEGIN PRIVATE KEY-----\nMC4CAQAwBQYDK2VwBCIEI";
const PUBLIC_KEY: &[u8] = b"-----BEGIN PUBLIC KEY-----\nMCowBQYDK2VwAyEA";
/// How many levels of the home folder are searched. It may hold millions of files.
const HOME_DEPTH: u32 = 3;

pub struct Keys {
    pub private: Vec<PathBuf>,
    pub public: Vec<PathBuf>,
}

/// Holds a link to each private key that was made or used on this machine.
fn known() -> Option<PathBuf> {
    Some(crate::folders::data()?.join("keys"))
}

/// Where nothing can be written, the key is only searched for.
fn remember(private_key: &Path) {
    if let Some((folder, key)) = known().zip(private_key.canonicalize().ok()) {
        let link = folder.join(Digest::of(key.as_os_str().as_encoded_bytes()).short());
        _ = fs::create_dir_all(folder).and_then(|()| symlink(key, link));
    }
}

/// Those that are [remembered](remember), and those that were brought here with their public halves.
pub fn find(workspace: &Path) -> Keys {
    let (home, mut public) = (std::env::home_dir(), Vec::new());
    let holds_home = home.as_ref().is_some_and(|home| home.starts_with(workspace));
    search(workspace, if holds_home { HOME_DEPTH } else { u32::MAX }, &mut public);
    home.iter().for_each(|home| search(home, HOME_DEPTH, &mut public));
    let links = known().and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
    let mut private: Vec<_> = links.filter_map(|link| link.path().read_link().ok()).collect();
    private.retain(|key| key.is_file());
    public.extend(private.iter().map(|key| key.with_added_extension("pub")).filter(|file| file.is_file()));
    private.extend(public.iter().map(|file| file.with_extension("")).filter(|key| begins(key, PRIVATE_KEY)));
    for found in [&mut private, &mut public] {
        found.sort();
        found.dedup();
    }
    Keys { private, public }
}

/// Adds each public key's file. No link is followed.
fn search(folder: &Path, depth: u32, found: &mut Vec<PathBuf>) {
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let Ok(kind) = entry.file_type() else { continue };
        if kind.is_dir() && depth > 1 {
            search(&entry.path(), depth - 1, found);
        } else if kind.is_file()
            && entry.file_name().as_encoded_bytes().ends_with(b".pub")
            && begins(&entry.path(), PUBLIC_KEY)
        {
            found.push(entry.path());
        }
    }
}

fn begins(file: &Path, beginning: &[u8]) -> bool {
    file.metadata().is_ok_and(|found| found.is_file() && found.len() < 4096)
        && fs::read(file).is_ok_and(|text| text.starts_with(beginning))
}

pub struct NewKey {
    pub public: PublicKey,
    pub public_file: PathBuf,
    /// An earlier run made the private key, and was cut short.
    pub was_there: bool,
}

/// Writes a private key to `file`, and its public half beside it.
pub fn make(_: Operator, file: &Path) -> Result<NewKey> {
    let public_file = file.with_added_extension("pub");
    let is_there = |path: &Path| path.symlink_metadata().is_ok();
    // A run that was cut short has left the private key alone.
    let alone =
        (file.is_file() && !is_there(&public_file)).then(|| PrivateKey::parse(&text(file).ok()?).ok());
    let (key, was_there) = match (
        alone.flatten(),
        [file, &public_file].into_iter().find(|path| is_there(path)),
    ) {
        (Some(key), _) => (key, true),
        (None, Some(path)) => {
            bail!(
                refusal!("`{}` exists, and a key is never overwritten", path.display(); "give another name")
            )
        }
        (None, None) => {
            let text = PrivateKey::generate()?;
            output::replace(file, OWNER_ONLY, |out| Ok(out.write_all(text.as_bytes())?))?;
            (PrivateKey::parse(&text)?, false)
        }
    };
    remember(file);
    let public = key.public();
    output::replace(&public_file, USUAL, |out| Ok(out.write_all(public.to_pem().as_bytes())?))?;
    Ok(NewKey { public, public_file, was_there })
}

/// The keys in `files`, or else the one whose text is in the environment.
pub fn signing(_: Operator, files: &[PathBuf]) -> Result<Vec<PrivateKey>> {
    if files.is_empty() {
        let text = std::env::var(KEY_VARIABLE).ok().filter(|text| !text.trim().is_empty()).with_context(|| {
                refusal!("there is no key to sign with"; "give `--key FILE`, or put the key's text in `{KEY_VARIABLE}`")
            })?;
        return Ok(vec![PrivateKey::parse(&text).with_context(|| format!("cannot use `{KEY_VARIABLE}`"))?]);
    }
    let read = |path: &Path| {
        let key = PrivateKey::parse(&text(path)?)?;
        remember(path);
        let is_private = path.metadata()?.permissions().mode() & 0o077 == 0;
        ensure!(
            is_private,
            refusal!("others may read or change it"; "run `chmod 600 {}`", quoted(path.display()))
        );
        Ok(key)
    };
    files.iter().map(|path| read(path).with_context(|| cannot_use(path))).collect()
}

pub fn trusted(files: &[PathBuf]) -> Result<Vec<PublicKey>> {
    let read = |path| anyhow::Ok(PublicKey::parse_all(&text(path)?)?);
    let keys: Result<Vec<_>> =
        files.iter().map(|path| read(path).with_context(|| cannot_use(path))).collect();
    Ok(keys?.concat())
}

fn text(path: &Path) -> Result<String> {
    Ok(io::read_to_string(decoded(File::open(path)?.take(MAX_FILE_BYTES)))?)
}

/// A key's own text, given for its path by mistake, must not reach a log.
fn cannot_use(path: &Path) -> String {
    match path.to_string_lossy() {
        text if text.contains("PRIVATE KEY") => {
            format!("give a key's file, or put its text in `{KEY_VARIABLE}`")
        }
        path => format!("cannot use the key `{path}`"),
    }
}
