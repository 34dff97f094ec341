//! Trees straight from git's objects. No checkout, attribute or filter comes between what is gated
//! and what is merged.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use crate::refusal;
use anyhow::{Context as _, Result, bail, ensure};

const WHOLE_HISTORY: &str = "fetch the whole history (in GitHub Actions, `fetch-depth: 0`)";
const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/v1\n";
const MAX_FILE_BYTES: u64 = 4 << 30;

pub struct Repository {
    root: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Object {
    mode: String,
    id: String,
}

/// Files by their path from the top of the repository.
pub type Listing = BTreeMap<PathBuf, Object>;

impl Repository {
    pub fn around(folder: &Path) -> Result<Self> {
        let root = Self { root: folder.to_owned() }.ask(&["rev-parse", "--show-toplevel"]);
        Ok(Self { root: root.context("`sprag ci` works in a git repository")?.into() })
    }

    pub fn commit(&self, name: &str) -> Result<String> {
        let found = self.ask(&["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{commit}}")]);
        found
            .ok()
            .with_context(|| refusal!("git knows no commit `{name}`"; "check the name, and {WHOLE_HISTORY}"))
    }

    /// A commit on top of `parent` with all that is staged. No branch refers to it.
    pub fn staged(&self, parent: &str) -> Result<String> {
        let (name, email) = ("user.name=sprag", "user.email=sprag@localhost");
        let tree = self.ask(&["write-tree"])?;
        self.ask(&[
            "-c",
            name,
            "-c",
            email,
            "commit-tree",
            "--no-gpg-sign",
            "-m",
            "staged",
            "-p",
            parent,
            &tree,
        ])
    }

    pub fn has_uncommitted(&self, folder: &str) -> Result<bool> {
        Ok(!self.ask(&["status", "--porcelain", "--untracked-files=all", "--", folder])?.is_empty())
    }

    pub fn descends(&self, head: &str, base: &str) -> Result<bool> {
        Ok(self.output(&["merge-base", "--is-ancestor", base, head])?.status.success())
    }

    /// The tree that merging `head` into `base` would give. Conflicts outside `folder` do not matter.
    pub fn merged(&self, base: &str, head: &str, folder: &str) -> Result<String> {
        if self.descends(head, base)? {
            return Ok(head.to_owned());
        }
        let output =
            self.output(&["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", base, head])?;
        let said = String::from_utf8_lossy(&output.stdout);
        let mut fields = said.split_terminator('\0');
        let Some(tree) = fields.next().filter(|_| matches!(output.status.code(), Some(0 | 1))) else {
            bail!(
                refusal!("git cannot merge the branch with its base ({})", complaint(&output); "use git 2.38 or later, and {WHOLE_HISTORY}")
            );
        };
        match fields.find(|path| Path::new(path).starts_with(folder)) {
            Some(path) => {
                bail!(
                    refusal!("`{path}` is in conflict with the base"; "merge the base into the branch first")
                )
            }
            None => Ok(tree.to_owned()),
        }
    }

    /// How many commits lead up to this one. Every descendant has more.
    pub fn depth(&self, commit: &str) -> Result<u64> {
        let is_whole = self.ask(&["rev-parse", "--is-shallow-repository"])? == "false";
        ensure!(
            is_whole,
            refusal!("a generation is numbered by its commits, and this clone is shallow"; "{WHOLE_HISTORY}")
        );
        Ok(self.ask(&["rev-list", "--count", commit])?.parse()?)
    }

    pub fn list(&self, tree: &str, paths: &[&str]) -> Result<Listing> {
        let entry = |line: &str| {
            let (facts, path) = line.split_once('\t')?;
            let (mode, id) = (facts.split(' ').next()?.to_owned(), facts.split(' ').nth(2)?.to_owned());
            sprag_model::is_plain(path).then(|| (path.into(), Object { mode, id }))
        };
        let lines = self.ask(&[&["ls-tree", "-r", "-z", tree, "--"], paths].concat())?;
        lines
            .split_terminator('\0')
            .map(|line| entry(line).with_context(|| format!("git lists a path that is not plain: {line}")))
            .collect()
    }

    /// Writes the files below `into`.
    pub fn extract<'a>(
        &self,
        files: impl IntoIterator<Item = (&'a PathBuf, &'a Object)>,
        into: &Path,
    ) -> Result<()> {
        let mut child =
            self.git(&["cat-file", "--batch"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (mut ask, answers) = child.stdin.take().zip(child.stdout.take()).context("git has no pipes")?;
        let mut answers = BufReader::new(answers);
        let mut extract = |path: &Path, Object { mode, id }: &Object| {
            ensure!(
                mode.starts_with("100"),
                refusal!("it is a link or a submodule"; "commit the files themselves")
            );
            let mut header = String::new();
            ask.write_all(format!("{id}\n").as_bytes())?;
            answers.read_line(&mut header)?;
            let size: u64 = header.split_whitespace().nth(2).context("git does not have it")?.parse()?;
            ensure!(
                size <= MAX_FILE_BYTES,
                refusal!("it is over the limit of {} GiB", MAX_FILE_BYTES >> 30; "split it")
            );
            let mut start = Vec::new();
            let mut content = (&mut answers).take(size);
            (&mut content).take(LFS_POINTER.len() as u64).read_to_end(&mut start)?;
            ensure!(
                start != LFS_POINTER,
                refusal!("it is kept in Git LFS"; "commit the file itself, or give it with `--corpus`")
            );
            fs::create_dir_all(path.with_file_name(""))?;
            let mode = if mode == "100755" { 0o755 } else { 0o644 };
            let mut file = File::options().write(true).create_new(true).mode(mode).open(path)?;
            ensure!(io::copy(&mut start.chain(content), &mut file)? == size, "git stopped midway");
            Ok(answers.read_exact(&mut [0])?)
        };
        let written = files.into_iter().try_for_each(|(path, object)| {
            extract(&into.join(path), object).with_context(|| format!("cannot read `{}`", path.display()))
        });
        drop((ask, answers));
        child.wait()?;
        written
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Writes a whole tree below `into` as a checkout would, links and filters included, for tests to run on.
    pub fn check_out(&self, tree: &str, into: &Path) -> Result<()> {
        let prefix = format!("--prefix={}/", into.display());
        for arguments in [&["read-tree", "--no-sparse-checkout", tree], &["checkout-index", "--all", &prefix]]
        {
            let output = self.git(arguments).env("GIT_INDEX_FILE", into.with_extension("index")).output()?;
            ensure!(output.status.success(), "git says: {}", complaint(&output));
        }
        Ok(())
    }

    fn git(&self, arguments: &[&str]) -> Command {
        crate::git::command(&self.root, arguments)
    }

    fn output(&self, arguments: &[&str]) -> Result<Output> {
        self.git(arguments).output().with_context(|| refusal!("cannot run `git`"; "install it"))
    }

    fn ask(&self, arguments: &[&str]) -> Result<String> {
        let output = self.output(arguments)?;
        ensure!(output.status.success(), "git says: {}", complaint(&output));
        Ok(String::from_utf8(output.stdout)
            .context("git lists a name that is not UTF-8")?
            .trim_end_matches('\n')
            .to_owned())
    }
}

fn complaint(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or_default().to_owned()
}
