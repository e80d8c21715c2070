#!/bin/sh
# Installs this checkout's packed form in a folder, with the programs that a worker runs. It is the image's content.
set -eu
mkdir -p "${1:?Usage: scripts/assemble.sh FOLDER}"
target="$(cd "$1" && pwd)"
cd "$(dirname "$0")/.."

tarball="$target/$(npm pack --silent --pack-destination "$target")"
npm install --prefix "$target" --no-save --no-audit --no-fund --prefer-offline "$tarball"
rm "$tarball"
FAIRLEAD_TOOLS_DIR="$target/tools" node dist/sandbox/tools.main.js helm kubectl kustomize temporal
