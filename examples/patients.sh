#!/usr/bin/env bash
# Score a spreadsheet of patients with blanks, pick a test for one, and refit the tables.
set -euo pipefail
clinic="$(dirname "$0")/clinic.toml"

# A stand-in for your spreadsheet: 2,000 patients, with three cells in ten left blank.
priory sample "$clinic" -n 2000 --seed 0 |
  awk -F, -v OFS=, 'NR > 1 { for (i = 1; i <= NF; i++) if (rand() < 0.3) $i = "" } 1' > patients.csv

priory predict "$clinic" patients.csv --target Illness -o scored.csv
head -n 6 scored.csv

priory diagnose "$clinic" Illness --given Smoker=yes --given Fever=yes \
  --cost Swab=15 --cost Xray=60 --top 3

# The present tables count as 10 cases a row, and no patient is dropped for a blank.
priory fit "$clinic" patients.csv --prior-weight 10 -o refitted.toml
