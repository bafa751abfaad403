#!/usr/bin/env bash
# The accuracy figures of docs/benchmarks.md. Runs are timed, so keep the machine quiet.
#   benchmarks/accuracy.sh cows COWS.csv | market MARKET_ROOT | recipes DATA [options of resight benchmark]
set -euo pipefail
recipes=$(dirname "$0")/recipes
job=$1 data=$2
shift 2

case $job in
cows | market)
    [ "$job" = cows ] && minutes=5 || minutes=60
    resight train "$data" --minutes $minutes --out "runs/$job"
    resight evaluate "$data" --model "runs/$job"
    ;;
recipes)
    resight benchmark "$data" --minutes 1 --out "runs/recipes-$(basename "${data%.*}")" "$@" \
        --recipe default bot "$recipes/transreid-dinov2.toml" "$recipes/rottrans-dinov2.toml"
    ;;
*)
    echo "No job $job. Choose cows, market or recipes." >&2
    exit 2
    ;;
esac
