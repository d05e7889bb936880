#!/bin/sh
# Records the expected output of conformance programs on this machine's GPU, with nvcc and NVIDIA's own runtime.
#
#   tests/conformance/record.sh [device/warp host/memory ...]     (default: every program)
#
# The programs stay in $BUILD (default: a new temporary folder). Read the changes before committing them.
set -eu
cd "$(dirname "$0")"
BUILD=${BUILD:-$(mktemp -d)}
export BUILD CONFORMANCE_SECONDS="${CONFORMANCE_SECONDS:-20}"

if [ "${1:-}" = --build ]; then
    cd "$(dirname "$2")"
    name=$(basename "$2")
    # shellcheck disable=SC2046 # the line holds several arguments
    exec nvcc -arch=sm_90 "$name.cu" $(sed -n 's|^// nvcc: ||p' "$name.cu") -o "$BUILD/$name"
fi
if [ "${1:-}" = --run ]; then
    timeout 300 "$BUILD/$(basename "$2")" >"$2.expected"
    if grep -H -e 'failed with' -e 'signal 14' "$2.expected"; then exit 1; fi
    exit
fi

mkdir -p "$BUILD"
programs=${*:-$(printf '%s\n' device/*.cu host/*.cu libraries/*.cu gpu/*.cu | sed -n 's/\([^*]\)\.cu$/\1/p')}
echo "$programs" | xargs -n 1 -P "$(nproc)" ./record.sh --build
nvidia-smi --query-gpu=name,driver_version --format=csv,noheader
echo "$programs" | xargs -n 1 -P "${JOBS:-4}" ./record.sh --run
