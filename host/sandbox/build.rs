//! Finds wasmtime's full version for the fingerprint. Its own API gives the major version alone.

fn main() {
    // A published crate carries its own lock file.
    let path =
        ["Cargo.lock", "../../Cargo.lock"].into_iter().find(|path| std::path::Path::new(path).exists());
    let path = path.expect("cargo writes a lock file before it builds");
    let lock = std::fs::read_to_string(path).expect("the lock file is text");
    let version = lock.lines().skip_while(|line| *line != r#"name = "wasmtime""#).nth(1);
    let version = version.and_then(|line| line.split('"').nth(1)).expect("the lock file lists wasmtime");
    println!("cargo::rerun-if-changed={path}");
    println!("cargo::rustc-env=SPRAG_WASMTIME_VERSION={version}");
}
