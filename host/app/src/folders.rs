//! Sprag's folders in a user's home. They follow the XDG convention on macOS too, as git's do, so one
//! manual and one set of variables hold on every system.

use std::env;
use std::path::PathBuf;

/// Holds the stores and the keys.
pub(crate) fn data() -> Option<PathBuf> {
    own_in("XDG_DATA_HOME", ".local/share")
}

pub(crate) fn cache() -> Option<PathBuf> {
    own_in("XDG_CACHE_HOME", ".cache")
}

fn own_in(variable: &str, usual: &str) -> Option<PathBuf> {
    let named = env::var_os(variable).map(PathBuf::from).filter(|folder| folder.is_absolute());
    Some(named.or_else(|| Some(env::home_dir()?.join(usual)))?.join("sprag"))
}
