#!/usr/bin/env bash
# Installs Debian's nginx for `deno task test:interop`. Safe to run again.
set -euo pipefail
source "$(dirname "$0")/debian.sh"

need nginx /usr/sbin/nginx -v
