#!/usr/bin/env bash
# The training figures of docs/label-free.md. Options after DATA go to `resight train` or `resight benchmark`.
#   benchmarks/label_free.sh cows COWS.csv | market MARKET_ROOT | mask COWS.csv | infrared SIMULATED.csv
set -euo pipefail
recipes=$(dirname "$0")/recipes
job=$1 data=$2
shift 2

case $job in
cows | market)
    [ "$job" = cows ] && minutes=10 || minutes=90
    resight train "$data" --ignore-labels --minutes $minutes --out "runs/label-free-$job" "$@"
    resight evaluate "$data" --model "runs/label-free-$job"
    ;;
mask)
    resight benchmark "$data" --seeds 3 --set identities=ignored --out runs/mask "$@" \
        --recipe "$recipes/cluster-contrast-dinov2.toml" "$recipes/untransreid-dinov2.toml" label-free
    ;;
infrared)
    resight benchmark "$data" --set identities=ignored --set size=112x56 --out runs/infrared "$@" \
        --recipe "$recipes/untransreid-persons.toml" "$recipes/untransreid-vi-persons.toml" label-free
    ;;
*)
    echo "No job $job. Choose cows, market, mask or infrared." >&2
    exit 2
    ;;
esac
