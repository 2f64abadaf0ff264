#!/bin/sh
# Installs Prettier, ESLint and TypeScript beside this script, unless they are there.
set -eu

cd "$(dirname "$0")"
stamp=node_modules/.installed

if ! command -v npm >/dev/null; then
    echo "Checking JavaScript needs Node.js 22.18 or later (https://nodejs.org). Install it first." >&2
    exit 1
fi

cat package.json package-lock.json | cmp -s - "$stamp" && exit
npm ci --ignore-scripts --no-audit --no-fund --no-update-notifier
# Written last, so a broken install is redone.
cat package.json package-lock.json >"$stamp"
