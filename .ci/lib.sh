# shellcheck shell=bash
# Helpers for .ci/run and the suites in .ci/suites. Sourcing this turns on strict mode and moves to the
# repository's root:
#
#   source "$(dirname "$0")/../lib.sh"

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Holds what the checks install, and is kept between runs.
CI_CACHE=${WARREN_CI_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/warren-ci}

fail() {
  echo "$*" >&2
  exit 1
}

# step NAME COMMAND... runs a command and says how long it took. A failure ends the script.
step() {
  local name=$1 started=$SECONDS
  shift
  echo "==> $name"
  # Not "COMMAND || ...", which would turn off "set -e" inside a function.
  "$@"
  echo "    $name: ok in $((SECONDS - started)) s"
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# need_debian PACKAGE... installs those of the Debian packages that are missing.
need_debian() {
  local package missing=()
  command -v apt-get >/dev/null || fail "This check installs Debian packages ($*), and there is no apt-get here."
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  as_root apt-get -qq update
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq -o DPkg::Lock::Timeout=120 install --no-install-recommends "${missing[@]}" >/dev/null
}

# need_conda NAME SPEC... installs conda-forge packages, once, and prints the folder that holds their bin/:
#
#   postgres18=$(need_conda postgres18 'postgresql=18')
need_conda() {
  local prefix=$CI_CACHE/conda/$1
  shift
  # The marker is written last, so an interrupted or outdated install is made again.
  if [[ ! -f $prefix/.installed || $(<"$prefix/.installed") != "$*" ]]; then
    command -v micromamba >/dev/null || fail "Install micromamba: this check needs $* from conda-forge."
    rm -rf "$prefix"
    micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2 ||
      fail "Could not install $* from conda-forge."
    echo "$*" >"$prefix/.installed"
  fi
  echo "$prefix"
}

# need_postgres installs PostgreSQL's server programs unless some are installed.
need_postgres() {
  command -v initdb >/dev/null || compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || need_debian postgresql
}

# golangci ARGUMENT... runs the pinned golangci-lint in the current folder.
golangci() {
  local prefix
  prefix=$(need_conda golangci-lint golangci-lint=2.12.2)
  "$prefix/bin/golangci-lint" "$@"
}

# share_builds makes static builds, and lets those of different clones share Go's cache.
share_builds() {
  GOFLAGS="$(go env GOFLAGS) -trimpath"
  export CGO_ENABLED=0 GOFLAGS
}

# cross_compile FOLDER builds the binary for the other systems, unoptimised because that is quicker, and discards it.
cross_compile() {
  local target
  for target in darwin/arm64 windows/amd64; do
    GOOS=${target%/*} GOARCH=${target#*/} \
      nice -n 19 go build -C "$1" -gcflags='all=-N -l -dwarf=false' -ldflags='-s -w' -o /dev/null ./cmd/warren
  done
}
