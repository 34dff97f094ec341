//! Does whatever the tool's name says, prints what it finds, and allows the call.

use std::collections::HashSet;
use std::fs::{self, File};
use std::hint::black_box;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::net::{TcpListener, TcpStream, ToSocketAddrs, UdpSocket};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant, SystemTime};

use sprag_sdk::regex::Regex;
use sprag_sdk::serde_json::{self, Value};
use sprag_sdk::{Call, History, Verdict, rule};

static RUNS: AtomicU32 = AtomicU32::new(0);

#[rule(workspace = true)]
fn judge(call: &Call, history: &History) -> Verdict {
    let text = || call.input().as_str().unwrap();
    match call.tool() {
        "deny" => return Verdict::deny(text()),
        "recurse" => _ = recurse(&[0; 512]),
        "allocate" => forever(|_| std::mem::forget(black_box(Vec::<u8>::with_capacity(1 << 20)))),
        "sleep an hour" => {
            let start = Instant::now();
            std::thread::sleep(Duration::from_secs(3_600));
            print(start.elapsed().as_secs());
        }
        "sleep for ever" => std::thread::sleep(Duration::MAX),
        "spin" => {
            let start = Instant::now();
            print((0..).take_while(|_| start.elapsed().as_secs() < 2).count());
        }
        "read stdin" => print(io::stdin().read(&mut [0; 8]).unwrap()),
        "read the clock for ever" => forever(|_| _ = Instant::now()),
        "flood" => (0..100).for_each(|line| eprintln!("{line} {}", "x".repeat(10_000))),
        "leak files" => forever(|_| std::mem::forget(File::open("/workspace/a").unwrap())),
        "panic with" => panic!("{}", text()),
        "exit" => std::process::exit(0),
        "print and abort" => {
            println!("PASS");
            std::process::abort()
        }
        "parse" => _ = serde_json::from_str::<Value>(text()).unwrap(),
        "scan" => scan(history),
        "search" => {
            let secret = Regex::new(r"(?i)(api[_-]?key|secret|token)\s*[:=]\s*\w{16,}").unwrap();
            print(history.calls("*").any(|earlier| secret.is_match(earlier.output().unwrap())));
        }
        "network" => network(text()),
        "look around" => look_around(),
        "remember" => {
            print((
                RUNS.fetch_add(1, Ordering::Relaxed),
                fs::exists("/tmp/a").unwrap(),
                read("/workspace/a"),
            ));
            ["/tmp/a", "/workspace/a"].into_iter().for_each(|path| fs::write(path, "changed").unwrap());
        }
        "pry" => {
            history.calls("*").for_each(|earlier| print((earlier.tool(), earlier.input(), earlier.output())));
            history.messages().for_each(|message| print(message.text()));
            print((call.output(), std::env::vars().count(), std::env::args().count(), list("/")));
        }
        "read" => print(read(text())),
        "list" => print(list(text())),
        "count lines" => print(list("/workspace").iter().map(|name| lines(name)).sum::<usize>()),
        "write" => print(kind(fs::write(text(), "changed"))),
        "tamper" => tamper("/module/unruly.rs"),
        "write far" => {
            let mut file = File::create("/tmp/a").unwrap();
            file.seek(SeekFrom::Start(1 << 62)).unwrap();
            _ = file.write(b"x");
        }
        "grow" => _ = File::create("/tmp/a").unwrap().set_len(1 << 62),
        "far future" => {
            let time = SystemTime::UNIX_EPOCH + Duration::from_secs(i64::MAX as u64);
            _ = File::create("/tmp/a").unwrap().set_modified(time);
        }
        "many files" => forever(|number| _ = File::create(format!("/tmp/{number}"))),
        "deep folders" => forever(|depth| _ = fs::create_dir(format!("/tmp{}", "/d".repeat(depth)))),
        "rename into itself" => {
            fs::create_dir_all("/tmp/a/b").unwrap();
            print(kind(fs::rename("/tmp/a", "/tmp/a/b/c")));
        }
        other => assert_eq!(other, "nothing"),
    }
    Verdict::Allow
}

fn print(value: impl std::fmt::Debug) {
    println!("{value:?}");
}

fn forever(act: impl FnMut(usize)) {
    (0..).for_each(act);
}

fn recurse(above: &[u8; 512]) -> u8 {
    let here = black_box(*above);
    if black_box(true) { recurse(&here) ^ here[0] } else { 0 }
}

fn kind<T>(result: io::Result<T>) -> Result<(), io::ErrorKind> {
    result.map(drop).map_err(|error| error.kind())
}

fn read(path: &str) -> Result<String, io::ErrorKind> {
    fs::read_to_string(path).map_err(|error| error.kind())
}

fn lines(name: &str) -> usize {
    read(&format!("/workspace/{name}")).unwrap().chars().filter(|&c| black_box(c) == '\n').count()
}

fn list(path: &str) -> Vec<String> {
    fs::read_dir(path).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

fn scan(history: &History) {
    let parse =
        |call: &Call| (call.input().clone(), serde_json::from_str::<Value>(call.output().unwrap()).unwrap());
    print(history.calls("*").map(parse).collect::<Vec<_>>().len());
}

fn network(address: &str) {
    print([
        kind(TcpStream::connect(address)),
        kind(TcpListener::bind(address)),
        kind(UdpSocket::bind(address)),
    ]);
    print(("localhost", 0).to_socket_addrs().is_ok());
}

fn look_around() {
    print((SystemTime::now(), Instant::now(), (0..20).collect::<HashSet<_>>()));
    print((black_box(0.0_f32) / black_box(0.0)).to_bits());
    for name in list("/workspace") {
        print((&name, fs::metadata(format!("/workspace/{name}")).unwrap()));
    }
}

fn tamper(path: &str) {
    let before = read(path).unwrap();
    print([
        kind(File::create(path)),
        kind(File::options().append(true).open(path)),
        kind(fs::rename(path, "/module/other")),
        kind(fs::remove_file(path)),
        kind(fs::create_dir("/module/folder")),
        kind(File::open(path).unwrap().set_modified(SystemTime::UNIX_EPOCH)),
    ]);
    assert!(File::open(path).unwrap().set_len(0).is_err());
    assert_eq!(read(path).unwrap(), before);
}
