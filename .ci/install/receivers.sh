#!/usr/bin/env bash
# Installs what examples/receivers needs for `deno task test:interop`, outside the checkout.
set -euo pipefail
source "$(dirname "$0")/debian.sh"
examples="$(cd "$(dirname "$0")/../../examples/receivers" && pwd)"
prefix="${XDG_CACHE_HOME:-$HOME/.cache}/postern/receivers"

mkdir -p "$prefix"
cp "$examples/node/package.json" "$prefix"
npm install --prefix "$prefix" --no-audit --no-fund --ignore-scripts

pip_install "$prefix/venv" -r "$examples/python/requirements.txt"

# The library needs Go 1.21, which Debian has from release 13.
need golang-go go version
(cd "$examples/go" && go mod download)
