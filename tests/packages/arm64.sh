# Compares an arm64 program with an x86-64 one. `.ci/arm64` starts it, in a user namespace of its own.
set -euo pipefail
trap 'echo "failed: $BASH_COMMAND" >&2' ERR
root=$(realpath "$(dirname "$0")/../..")
declare -A program=([arm64]=$(realpath "$1") [x86-64]=$(realpath "$2"))
corpus=$(realpath "${3:-$root/../shared/data/tau-bench/gpt-4o-airline.json}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

mkdir "$work/binfmt"
mount -t binfmt_misc none "$work/binfmt"
cat /usr/lib/binfmt.d/qemu-aarch64.conf >"$work/binfmt/register"
trap 'umount "$work/binfmt"; rm -rf "$work"' EXIT
# The child that compiles wasm gets no variables, so the loader and C library for arm64 go where it looks.
mount -t overlay overlay -o lowerdir=/usr/lib:/usr/aarch64-linux-gnu/lib /usr/lib

# Both share one cache, as machines with one home folder would, so each must pass over the other's native code.
export SPRAG_CACHE=${SPRAG_CACHE:-$CARGO_TARGET_DIR/tmp/sprag-cache} XDG_DATA_HOME=$work/data

# on MACHINE PROJECT ARGUMENT...
on() { mkdir -p "$work/$2" && (cd "$work/$2" && "${program[$1]}" "${@:3}"); }
# A replay ends with 3 or 4 if it would not admit the module.
replayed() {
    { on "$1" "$1" replay "$2" --json || [[ $? == [34] ]]; } | python3 -c '
import json, sys
report = json.load(sys.stdin)
assert report["counts"]["faulted"] == 0 and report["cases"], report
print(report["replay_digest"])'
}
# booking MACHINE PROJECT PAYMENTS: what the hook says to a booking.
booking() {
    printf '{"hook_event_name": "PreToolUse", "session_id": "s", "cwd": "%s", "tool_use_id": "%s",
        "tool_name": "book_reservation", "tool_input": {"payment_methods": [%s], "passengers": []}}' "$work/$2" "$RANDOM" "$3" |
        { on "$1" "$2" hook claude-code || true; } 2>&1
}

# qemu has no Landlock, so rustc would not be confined there. Modules are built here, as a bundle's are.
on x86-64 . build "$root/benches/rules/w.rs" -o w.wasm >/dev/null
for machine in x86-64 arm64; do
    on $machine $machine init >/dev/null
    on $machine $machine import "$corpus" >/dev/null
done
for module in "$work/w.wasm" "$root/benches/rules/w.py"; do
    here=$(replayed x86-64 "$module")
    there=$(replayed arm64 "$module")
    echo "${module##*/}: $here on x86-64, $there on arm64"
    [ "$here" = "$there" ]
done

card='{"payment_id": "credit_card_1"}'
for way in x86-64:arm64 arm64:x86-64; do
    from=${way%:*} to=${way#*:}
    on "$from" . key new "$from.key" >/dev/null
    on "$to" "worker-$to" init >/dev/null
    # The second takes the first's place, so each is the only rule that can have answered.
    for module in "$work/w.wasm" "$root/benches/rules/w.py"; do
        on "$from" "$from" promote "$module" --reason "to ship it" >/dev/null
        on "$from" "$from" export -o "$work/bundle" --key "$work/$from.key" >/dev/null
        on "$to" "worker-$to" pull "$work/bundle" --trust "$work/$from.key.pub" >/dev/null
        [ "$(booking "$to" "worker-$to" "$card")" = "{}" ]
        booking "$to" "worker-$to" "$card, $card" | grep "Too many" >/dev/null
        echo "${module##*/}: signed on $from, it allows one card and denies two on $to"
        rm "$work/bundle"
    done
done
