//! Performs the random file operations that `/workspace/seed` stands for, and prints each outcome.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};

use sprag_sdk::{Episode, Score, checker};

struct Dice(u64);

impl Dice {
    fn roll(&mut self, sides: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) % sides
    }

    fn one_in(&mut self, sides: u64) -> bool {
        self.roll(sides) == 0
    }

    fn path(&mut self) -> String {
        let names = ["a", "a", "b", "b", "c", "d", "d", "e", "to-a", "to-d", "dangling", "circle"];
        let mut path = String::from("/workspace");
        for _ in 0..[1, 1, 1, 2, 2, 3][self.roll(6) as usize] {
            path += ["/d/../", "/./", "//"].get(self.roll(30) as usize).unwrap_or(&"/");
            path += names[self.roll(12) as usize];
        }
        path
    }
}

fn show<T: std::fmt::Debug>(what: String, outcome: io::Result<T>) {
    println!("{what}: {:?}", outcome.map_err(|error| error.to_string()));
}

fn summary(metadata: fs::Metadata) -> (bool, bool, u64) {
    (metadata.is_dir(), metadata.is_symlink(), if metadata.is_dir() { 0 } else { metadata.len() })
}

fn list(path: &str) -> io::Result<Vec<(std::ffi::OsString, bool)>> {
    let entry =
        |entry: io::Result<fs::DirEntry>| entry.and_then(|it| Ok((it.file_name(), it.file_type()?.is_dir())));
    let mut entries = fs::read_dir(path)?.map(entry).collect::<io::Result<Vec<_>>>()?;
    entries.sort();
    Ok(entries)
}

fn use_path(dice: &mut Dice, open: &mut Vec<File>) {
    let choice = dice.roll(13);
    let mut path = dice.path();
    if !matches!(choice, 2..=5 | 7 | 10) && dice.one_in(8) {
        path.push('/');
    }
    match choice {
        0 | 1 => show(format!("mkdir {path}"), fs::create_dir(&path)),
        2 => show(format!("rmdir {path}"), fs::remove_dir(&path)),
        3 => show(format!("unlink {path}"), fs::remove_file(&path)),
        4 | 5 => {
            let to = dice.path();
            show(format!("rename {path} {to}"), fs::rename(&path, &to));
        }
        6 => show(format!("stat {path}"), fs::metadata(&path).map(summary)),
        7 => show(format!("lstat {path}"), fs::symlink_metadata(&path).map(summary)),
        8 => show(format!("list {path}"), list(&path)),
        9 => show(format!("read {path}"), fs::read(&path)),
        10 => show(format!("readlink {path}"), fs::read_link(&path)),
        _ => {
            let how = [2, 2, 6, 2, 6, 6].map(|sides| dice.one_in(sides));
            let mut options = File::options();
            options
                .read(how[0])
                .write(how[1])
                .append(how[2])
                .create(how[3])
                .create_new(how[4])
                .truncate(how[5]);
            let file = options
                .open(&path)
                .map(|file| open.extend(file.metadata().unwrap().is_file().then_some(file)));
            show(format!("open {path} {how:?}"), file);
        }
    }
}

fn use_file(dice: &mut Dice, mut file: &File) {
    let number = dice.roll(12);
    match dice.roll(5) {
        0 => println!("write {number}: {}", file.write_all(&vec![number as u8; number as usize + 1]).is_ok()),
        1 => show(format!("seek {number}"), file.seek(SeekFrom::Start(number))),
        2 => show(format!("resize {number}"), file.set_len(number)),
        3 => show("fstat".into(), file.metadata().map(summary)),
        _ => {
            let mut bytes = Vec::new();
            _ = file.take(number).read_to_end(&mut bytes);
            println!("take {number}: {bytes:?}");
        }
    }
}

#[checker(workspace = true)]
fn check(_: &Episode) -> Score {
    let mut dice = Dice(fs::read_to_string("/workspace/seed").unwrap().parse().unwrap());
    let mut open = Vec::new();
    for _ in 0..250 {
        if open.is_empty() || !dice.one_in(4) {
            use_path(&mut dice, &mut open);
        } else {
            let file = &open[dice.roll(open.len() as u64) as usize];
            use_file(&mut dice, file);
        }
    }
    Score::PASS
}
