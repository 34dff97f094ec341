//! What macOS cannot do. The types have no values, so nothing that needs one can run.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::Isolation;
use crate::{Access, Error, Fence, Fenced, Root};

pub(super) fn no_namespaces() -> Error {
    Error::NoNamespaces {
        cause: "macOS has none".to_owned(),
        remedy: "run this in a Linux virtual machine".to_owned(),
    }
}

pub fn check_namespaces() -> Result<(), Error> {
    Err(no_namespaces())
}

pub fn check_fences() -> Result<(), Error> {
    Err(Error::NoFence)
}

pub fn fence_in(_: &Fence, _: &mut Command) -> Result<Fenced, Error> {
    Err(Error::NoFence)
}

pub fn on_fenced_thread<T>(_: &Fence, _: impl FnOnce() -> T) -> Result<T, Error> {
    Err(Error::NoFence)
}

pub enum KeptModes {}

impl KeptModes {
    pub(crate) fn of(_: impl IntoIterator<Item = PathBuf>) -> io::Result<Self> {
        Err(io::Error::other(Error::NoFence))
    }
}

pub enum Layers {}

impl Layers {
    pub fn over(_: &Path) -> Result<Self, Error> {
        Err(no_namespaces())
    }

    pub fn leave_out(&self, _: &Path) -> io::Result<()> {
        match *self {}
    }

    pub fn open(&self) -> io::Result<File> {
        match *self {}
    }

    pub fn in_machine(&self, _: &Access, _: &[PathBuf], _: &Path) -> io::Result<Isolation> {
        match *self {}
    }

    pub fn in_root(&self, _: &Root) -> io::Result<Isolation> {
        match *self {}
    }

    pub fn tree(&self) -> &Path {
        match *self {}
    }
}
