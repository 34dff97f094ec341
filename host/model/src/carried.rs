//! What a built module holds besides the files that its author wrote. No diff or listing shows it.

use std::collections::BTreeMap;

use bytes::Bytes;

/// Contents by relative path.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Carried(pub BTreeMap<String, Bytes>);

impl Carried {
    /// The folder of the Python packages that the script's header names, and of those that they need.
    pub const PACKAGES: &str = "packages/";
    /// The file with the header's `dependencies`, one on each line, from which they were resolved.
    pub const REQUIREMENTS: &str = "requirements";
    /// The file whose first line is the script's folder within its project. Each further line names a
    /// module that it imports from the project.
    pub const PLACE: &str = "place";

    /// The script's folder within its project, if it uses the files around it. The top is `""`.
    pub fn place(&self) -> Option<&str> {
        let place = str::from_utf8(self.0.get(Self::PLACE)?).ok()?.split('\n').next()?;
        (place.is_empty() || crate::artifact::is_plain(place)).then_some(place)
    }

    pub fn package_files(&self) -> impl Iterator<Item = (&String, &Bytes)> {
        self.0.iter().filter(|(path, _)| path.starts_with(Self::PACKAGES))
    }

    /// Each package with its version, as in `pyyaml==6.0.3`.
    pub fn packages(&self) -> Vec<String> {
        let pin = |(path, _): (&String, _)| {
            let folder = path.strip_prefix(Self::PACKAGES)?.strip_suffix(".dist-info/METADATA")?;
            folder.split_once('-').map(|(name, version)| format!("{}=={version}", name.to_lowercase()))
        };
        self.package_files().filter_map(pin).collect()
    }

    /// The packages that `old` lacks. A module that was built elsewhere can claim any name for its files,
    /// so this is empty only if `old` has every one of them, byte for byte.
    pub fn packages_beyond(&self, old: &Self) -> Vec<String> {
        if self.package_files().all(|(path, content)| old.0.get(path) == Some(content)) {
            return Vec::new();
        }
        let (mut added, known) = (self.packages(), old.packages());
        added.retain(|pin| !known.contains(pin));
        if added.is_empty() { vec!["package files that no named version accounts for".into()] } else { added }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn carried(files: &[(&str, &'static str)]) -> Carried {
        Carried(files.iter().map(|&(path, text)| (format!("packages/{path}"), text.into())).collect())
    }

    #[test]
    fn any_new_package_code_counts_as_an_addition() {
        let yaml = |code| carried(&[("PyYAML-6.0.dist-info/METADATA", ""), ("yaml/__init__.py", code)]);
        assert_eq!(yaml("a").packages_beyond(&Carried::default()), ["pyyaml==6.0"]);
        assert!(yaml("a").packages_beyond(&yaml("a")).is_empty());
        assert!(Carried::default().packages_beyond(&yaml("a")).is_empty());
        assert_eq!(yaml("b").packages_beyond(&yaml("a")).len(), 1);
    }
}
