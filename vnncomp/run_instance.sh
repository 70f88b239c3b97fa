#!/usr/bin/env bash
# VNN-COMP: run_instance.sh v1 CATEGORY ONNX VNNLIB RESULTS TIMEOUT
# Every category gets the same settings. The harness ignores RESULTS unless the status is 0.
set -eu
[ $# = 6 ] && [ "$1" = v1 ] || { echo "usage: $0 v1 CATEGORY ONNX VNNLIB RESULTS TIMEOUT" >&2; exit 1; }
memory=4G
if [ -r /proc/meminfo ]; then
  read -r _ kilobytes _ </proc/meminfo
  memory=$((kilobytes / 2))K
fi
echo error >"$5" # stays if the process is killed
"${LODESTAR:-$(dirname "$0")/lodestar}" verify --timeout "$6" --memory "$memory" --result "$5" -- "$3" "$4" >/dev/null || true
