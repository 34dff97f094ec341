//! A module's files, made fit to show.

use sprag_model::Package;

use crate::{Engine, Result};

impl Engine {
    /// A module is stored whole, since it could not run otherwise. Whatever shows its files takes them from here.
    pub fn without_secrets(&self, package: &Package) -> Result<Package> {
        Ok(self.redactor()?.map_or_else(|| package.clone(), |redactor| redactor.package(package)))
    }
}
