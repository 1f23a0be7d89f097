# shellcheck shell=bash
# For the other scripts to source.

# `need PACKAGE COMMAND...` installs Debian's PACKAGE unless COMMAND succeeds.
need() {
  if "${@:2}" &>/dev/null; then return; fi
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300)
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  "${apt[@]}" update
  "${apt[@]}" install -y --no-install-recommends "$1"
}

# `pip_install FOLDER ARGUMENT...` installs into the virtual environment at FOLDER, making it first.
pip_install() {
  need python3-venv python3 -c 'import ensurepip'
  [[ -x $1/bin/pip ]] || python3 -m venv "$1"
  "$1/bin/pip" install -q --disable-pip-version-check "${@:2}"
}
