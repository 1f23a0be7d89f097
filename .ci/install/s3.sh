#!/usr/bin/env bash
# Installs an S3 server for `deno task test:interop`, outside the checkout: rclone from conda-forge,
# or moto from PyPI where that cannot be had.
set -euo pipefail
prefix="${XDG_CACHE_HOME:-$HOME/.cache}/postern/s3"

if "$prefix/bin/rclone" serve s3 --help &>/dev/null; then exit; fi
if "$prefix/bin/moto_server" --help &>/dev/null; then exit; fi

rm -rf "$prefix"
mkdir -p "$(dirname "$prefix")"
if command -v micromamba >/dev/null &&
  micromamba create -y -q -p "$prefix" -c conda-forge 'rclone>=1.65'; then
  exit
fi

rm -rf "$prefix"
if ! python3 -c 'import ensurepip' &>/dev/null; then
  as_root=()
  if ((EUID != 0)); then as_root=(sudo); fi
  "${as_root[@]}" apt-get update -q
  "${as_root[@]}" apt-get install -q -y python3-venv
fi
python3 -m venv "$prefix"
"$prefix/bin/pip" install -q 'moto[s3]>=5,<6' flask flask-cors
