#!/usr/bin/env bash
# VNN-COMP: install_tool.sh v1
# Builds the binary beside this script. Any Go from 1.21 on fetches the toolchain that go.mod asks for.
set -euo pipefail
[ "${1:-}" = v1 ] || { echo "usage: $0 v1" >&2; exit 1; }
cd "$(dirname "$0")"
if ! command -v go >/dev/null; then
  as_root=$([ "$(id -u)" = 0 ] || echo sudo)
  $as_root apt-get update
  $as_root apt-get install -y golang-go
fi
GOTOOLCHAIN=auto CGO_ENABLED=0 go build -o lodestar ../cmd/lodestar
./lodestar --version
