#!/bin/sh
# Installs each pinned chat app into .hosts/apps/NAME, at the top of the checkout. With nothing to
# do, it is quick. To move a pin, edit NAME.in and run `install.sh --pin NAME`.
set -eu

pins=$(cd "$(dirname "$0")" && pwd)
top=$(cd "$pins/../../.." && pwd)
uv=$top/.venv/bin/uv

if [ "${1:-}" = --pin ]; then
    "$uv" pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
        --excludes "$pins/excludes" "$pins/$2.in" --output-file "$pins/$2.txt"
fi

mkdir -p "$top/.hosts/apps"
apps=$(cd "$top/.hosts/apps" && pwd -P)

# The stamp is written last, and inside the environment, so a broken or deleted install is redone.
for requirements in "$pins"/*.txt; do
    app=$apps/$(basename "$requirements" .txt)
    cmp -s "$requirements" "$app/.installed" && continue
    echo "Installing $app"
    # Open WebUI runs on no later Python.
    "$uv" venv --quiet --allow-existing --no-project --python '>=3.11,<3.13' "$app"
    "$uv" pip sync --quiet --python "$app" "$requirements"
    cp "$requirements" "$app/.installed"
done
echo "The apps are in $apps"
