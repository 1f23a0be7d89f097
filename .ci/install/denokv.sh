#!/usr/bin/env bash
# Builds Deno's KV server for `deno task test:cluster`, outside the checkout. Needs Rust's cargo.
set -euo pipefail
version=0.14.0
root="${XDG_CACHE_HOME:-$HOME/.cache}/postern/denokv"

if [[ -x $root/bin/denokv ]] && grep -qs "^\"denokv $version " "$root/.crates.toml"; then exit; fi

PATH="$PATH:${CARGO_HOME:-$HOME/.cargo}/bin"
if ! command -v cargo >/dev/null; then
  echo "Building denokv needs cargo. Install Rust, then run this again." >&2
  exit 1
fi
cargo install --locked --force --version "$version" --root "$root" denokv
