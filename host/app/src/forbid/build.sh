#!/bin/sh
# Builds module.wasm from the folder `module`, with the `sprag` that is on the path.
set -eu
cd "$(dirname "$0")"
sprag build module -o module.wasm
# Panic messages hold the paths of the crates' sources, which name the registry that the builder uses. Each byte
# of that name is overwritten in place, since data in wasm has fixed addresses.
perl -0777 -pi -e 's{(?<=/cargo/registry/src/)[^/]+}{"_" x length $&}ge' module.wasm
