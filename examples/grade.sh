#!/usr/bin/env bash
# Runs each .cu file of a folder and prints one table, with tabs between its columns.
#
#   examples/grade.sh SUBMISSIONS EXPECTED-OUTPUT [OPTIONS OF lockstep run...]
#
# lockstep is no sandbox: a submission can do whatever this user can. Grade in a container or a virtual machine.
set -euo pipefail
shopt -s nullglob

if [ $# -lt 2 ] || [ ! -d "$1" ] || [ ! -r "$2" ]; then
    echo "usage: $0 SUBMISSIONS EXPECTED-OUTPUT [OPTIONS OF lockstep run...]" >&2
    exit 2
fi
submissions=$(realpath "$1") expected=$(realpath "$2")
shift 2
ulimit -f $((256 * 1024)) # in KiB, so that an endless printf cannot fill the disk

printf 'submission\toutcome\toutput\tlaunches\tseconds\n'
for source in "$submissions"/*.cu; do
    results=${source%.cu}.results
    mkdir -p "$results"
    (cd "$results" && lockstep run --timeout 60 --memory 2G --seed 1 --require-launch --summary summary.json "$@" \
        "$source" </dev/null >output.txt 2>messages.txt) || true

    output=wrong
    diff -q --strip-trailing-cr "$expected" "$results/output.txt" >/dev/null && output=right
    # With no summary, lockstep refused the file, and messages.txt says why.
    jq --slurp --raw-output --arg name "$(basename "$source" .cu)" --arg output "$output" \
        '.[0] | [$name, .outcome // "refused", $output, .launches, .seconds] | @tsv' "$results/summary.json"
done
