# What the builds for other systems share. Set `target` before reading it in.
rustup target add "$target"
export CARGO_TARGET_DIR="${XDG_CACHE_HOME:-$HOME/.cache}/sprag-ci/cross"
# The package `ziglang` is found through the Python that it was installed for.
CARGO_ZIGBUILD_PYTHON_PATH="$(dirname "$(command -v cargo-zigbuild)")/python3"
export CARGO_ZIGBUILD_PYTHON_PATH
# These builds only have to be right, so they are made as quickly as can be.
options=(--locked --profile cross --config 'profile.cross.inherits="release"'
    --config profile.cross.opt-level=0 --config 'profile.cross.lto="off"' --config profile.cross.codegen-units=16)
