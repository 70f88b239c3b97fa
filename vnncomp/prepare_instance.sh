#!/usr/bin/env bash
# VNN-COMP: prepare_instance.sh v1 CATEGORY ONNX VNNLIB
# Lodestar reads the files as they are, so this only checks that it is installed.
set -euo pipefail
[ $# = 4 ] && [ "$1" = v1 ] || { echo "usage: $0 v1 CATEGORY ONNX VNNLIB" >&2; exit 1; }
"${LODESTAR:-$(dirname "$0")/lodestar}" --version
