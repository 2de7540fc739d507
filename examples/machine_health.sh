#!/usr/bin/env bash
# Learn a machine's health from two sensors with gaps, and then track new readings.
set -euo pipefail

# An HMM is learned in Python. This writes log.csv and learned.toml.
python "$(dirname "$0")/machine_health.py" > /dev/null

# Each step, given the readings so far. An empty cell is a gap.
printf 'noise,heat\nquiet,60\nhum,\n,68\nrattle,79\n' | priory track learned.toml -

# With hindsight: the likeliest history of the whole log.
priory track learned.toml log.csv --decode -o history.csv
