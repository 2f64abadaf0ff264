#!/bin/sh
# Installs axe-core and the MCP Apps host bridge into .hosts/web, unless they are there.
set -eu

pins=$(cd "$(dirname "$0")" && pwd)
hosts=$(cd "$pins/../../.." && pwd)/.hosts
PATH=$hosts/node/bin:$PATH
files="package.json package-lock.json .npmrc host.js"
stamp=$hosts/web/node_modules/.installed

if ! command -v npm >/dev/null; then
    echo "The browser tests need Node.js 20 or later (https://nodejs.org). Install it first." >&2
    exit 1
fi

cd "$pins"
cat $files | cmp -s - "$stamp" && exit
mkdir -p "$hosts/web"
cp $files "$hosts/web"
(cd "$hosts/web" && npm ci --ignore-scripts --no-audit --no-fund --no-update-notifier && npm run --silent bundle)
# Written last, so a broken install is redone.
cat $files >"$stamp"
