#!/usr/bin/env bash
# Installs actionlint outside the checkout: from conda-forge, or with Go where there is no micromamba.
set -euo pipefail
prefix="${XDG_CACHE_HOME:-$HOME/.cache}/postern/actionlint"

if "$prefix/bin/actionlint" -version &>/dev/null; then exit; fi

rm -rf "$prefix"
mkdir -p "$(dirname "$prefix")"
if command -v micromamba >/dev/null; then
  micromamba create -y -q -p "$prefix" -c conda-forge 'actionlint>=1.7'
else
  GOBIN="$prefix/bin" go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.7
fi
