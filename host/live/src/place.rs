//! Where a call's paths really lead, which only the disk can say.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use sprag_model::shell::{self, HOME};
use sprag_model::{Call, Context};

/// Linux follows no longer chain of links.
const MOST_LINKS: u32 = 40;

/// The home folder, and each path of the call that passes through a symbolic link.
pub(crate) fn links(call: &Call, root: Option<&str>, home: Option<&Path>) -> BTreeMap<String, String> {
    if !shell::is_known(&call.tool) {
        return BTreeMap::new();
    }
    let home = home.map(|home| (HOME.to_owned(), home.to_string_lossy().into_owned()));
    let context = Context { resolved: home.into_iter().collect(), ..call.context.clone() };
    let effects = shell::analyse(&call.tool, &call.input, context.place(root));
    links_among(effects.to_resolve()).into_iter().chain(context.resolved).collect()
}

/// Where each of these absolute paths leads, if that is elsewhere.
pub(crate) fn links_among<'a>(paths: impl IntoIterator<Item = &'a str>) -> Vec<(String, String)> {
    let leads = paths.into_iter().map(|written| (written, real_path(Path::new(written))));
    leads
        .filter(|(written, real)| real != Path::new(written))
        .map(|(written, real)| (written.to_owned(), real.to_string_lossy().into_owned()))
        .collect()
}

/// An absolute path with every link followed. Neither it nor a link's target need exist.
pub fn real_path(path: &Path) -> PathBuf {
    let mut real = PathBuf::new();
    follow(&mut real, path, &mut { MOST_LINKS });
    real
}

fn follow(real: &mut PathBuf, path: &Path, links_left: &mut u32) {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = real.pop(),
            Component::RootDir | Component::Prefix(_) => real.push(component),
            Component::Normal(name) => {
                real.push(name);
                if *links_left > 0
                    && let Ok(target) = real.read_link()
                {
                    *links_left -= 1;
                    real.pop();
                    follow(real, &target, links_left);
                }
            }
        }
    }
}
