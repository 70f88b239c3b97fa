#!/usr/bin/env bash
# VNN-COMP: install_tool.sh v1
# Builds the binary beside this script, with the Go that go.mod asks for. An older one only fetches that.
set -euo pipefail
[ "${1:-}" = v1 ] || { echo "usage: $0 v1" >&2; exit 1; }
cd "$(dirname "$0")"
if ! command -v go >/dev/null; then
  as_root=$([ "$(id -u)" = 0 ] || echo sudo)
  $as_root apt-get update
  $as_root apt-get install -y golang-go ca-certificates
fi

# From 1.21 on, Go switches toolchains by itself. Debian 12 has 1.19, and Ubuntu 22.04 has 1.18. Those can
# still download the toolchain as a module, which checks it against Go's checksum database.
if ! GOTOOLCHAIN=local go help environment | grep GOTOOLCHAIN >/dev/null; then
  wanted=$(sed -n 's/^go //p' ../go.mod)
  toolchain=golang.org/toolchain@v0.0.1-go$wanted.$(go env GOHOSTOS)-$(go env GOHOSTARCH)
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  (cd "$scratch" && GO111MODULE=on GOPATH=$scratch GOMODCACHE='' go mod download -modcacherw "$toolchain")
  export GOROOT=$scratch/pkg/mod/$toolchain
  chmod -R u+x "$GOROOT/bin" "$GOROOT/pkg/tool" # a module keeps no permissions
  PATH=$GOROOT/bin:$PATH
fi
GOTOOLCHAIN=auto CGO_ENABLED=0 go build -o lodestar ../cmd/lodestar
./lodestar --version
