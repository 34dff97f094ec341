# What a new user does with an installed Sprag, in an empty home folder. The argument is their language.
set -euo pipefail
trap 'echo "failed: $BASH_COMMAND" >&2' ERR
mkdir -p "$HOME/project"
cd "$HOME/project"

sprag demo --keep ../demo >/dev/null
sprag init >/dev/null
sprag import ../demo/support.jsonl >/dev/null
sprag completions bash | bash -n

cat >refund-once.py <<'RULE'
from sprag import deny, rule


@rule(tools=["refund"])
def judge(call, history):
    if any("refunded" in (lookup.output or "") for lookup in history.calls("get_order")):
        return deny("This order has been refunded already.")
RULE
sprag propose ../demo/refund-matches.rs >/dev/null
sprag propose refund-once.py --json | grep '"decision":"admitted"' >/dev/null

for kind in rule checker; do
    sprag new $kind my-$kind --lang "$1" >/dev/null
    sprag test my-$kind >/dev/null
done

sprag replay --starter >/dev/null
sprag promote destructive-git --starter --reason "a starter" >/dev/null
sprag forbid 'pip install' --say 'Use uv.' --yes >/dev/null
sprag install claude-code >/dev/null
cat >../call.json <<CALL
{"hook_event_name": "PreToolUse", "session_id": "s", "cwd": "$PWD", "tool_use_id": "1",
 "tool_name": "Bash", "tool_input": {"command": "git push --force origin main"}}
CALL
answer=$(sprag hook claude-code <../call.json 2>&1 || true)
grep destructive-git <<<"$answer" >/dev/null

cp -r ../demo/shop ../shop
(
    cd ../shop
    rm -rf .store .data sprag.toml
    git init --quiet
    echo "Run the tests." >CLAUDE.md
    sprag setup --yes --host claude-code >../setup.txt
    grep '^SET UP' ../setup.txt >/dev/null || { cat ../setup.txt; exit 1; }
)

if [ "$1" = python ]; then
    if command -v rustc cargo; then exit 1; fi
    python -c '
import importlib.util, sprag, sprag.client
assert sprag.Call("Bash", {"command": "git push"}).commands[0].subcommand == "push"
assert importlib.util.find_spec("sprag_ray")
with sprag.client.Client() as client, client.episode() as episode:
    assert episode.judge("1", "Bash", {"command": "git push --force origin main"})'
else
    # The copy of the SDK that an editor uses is whole.
    cargo metadata --manifest-path my-rule/Cargo.toml --format-version 1 >/dev/null
fi
