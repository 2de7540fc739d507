#!/usr/bin/env bash
# Learn a machine's health from two sensors with gaps, and then track new readings.
set -euo pipefail

# A stand-in for your log: 1,000 steps, in which each sensor misses one reading in five.
python -c 'import priory; priory.example("machine").sample(1000, seed=0).write_csv("full.csv")'
cut -d, -f2- full.csv |
  awk -F, -v OFS=, 'NR > 1 { for (i = 1; i <= NF; i++) if (rand() < 0.2) $i = "" } 1' > log.csv

# Learning starts from a rough guess, so that each state keeps the meaning of its name.
priory fit "$(dirname "$0")/machine_guess.toml" log.csv -o learned.toml

# Each step, given the readings so far. An empty cell is a gap.
printf 'noise,heat\nquiet,60\nhum,\n,68\nrattle,79\n' | priory track learned.toml -

# With hindsight: the likeliest history of the whole log.
priory track learned.toml log.csv --decode -o history.csv
