#!/bin/sh
# Packs the TypeScript client, installs it, and runs these tests in the project that is the working directory.
# Its arguments are the package's folder, the node_modules of its build, and one for each Vercel AI SDK.
set -eu
tests=$(dirname "$0") package=$1 tools=$2
shift 2
work=$HOME/typescript
export PATH="$tools/.bin:$PATH" npm_config_offline=true npm_config_update_notifier=false

mkdir -p "$work/build" "$work/user"
cp -R "$package/src" "$package"/*.json "$work/build"
ln -s "$tools" "$work/build/node_modules"
(cd "$work/build" && npm pack)
cp "$tests"/*.ts "$tests"/*.json "$work/user"
(cd "$work/user" && npm install --no-audit --no-fund ../build/*.tgz)
ln -s "$tools/@types" "$work/user/node_modules"

# The package's declarations must stand alone. The SDK's own are not Sprag's to check.
(cd "$work/user" && tsc --ignoreConfig --strict --noEmit --module nodenext node_modules/sprag-gate/dist/index.d.ts)
for sdk; do
    ln -sf "$sdk/ai" "$sdk/zod" "$work/user/node_modules"
    tsc --project "$work/user"
    node "$work/user/ai.js"
done
node "$work/user/client.js"
