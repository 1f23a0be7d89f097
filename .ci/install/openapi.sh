#!/usr/bin/env bash
# Installs Redocly's linter and Schemathesis for `deno task test:interop`, outside the checkout.
set -euo pipefail
source "$(dirname "$0")/debian.sh"
prefix="${XDG_CACHE_HOME:-$HOME/.cache}/postern/openapi"

mkdir -p "$prefix"
npm install --prefix "$prefix" --no-audit --no-fund --ignore-scripts --save-exact @redocly/cli@2.83.0

pip_install "$prefix/venv" schemathesis==4.32.5
