//! Runs Sprag's rules and checkers as hermetic wasm components.
