#!/usr/bin/env bash
# Produce a solution sheet for a class, in Markdown.
set -euo pipefail

problem() {
  printf '\n## Problem %s\n\n' "$1"
  priory "${@:2}" --explain --format markdown
}

{
  echo "# Solutions"
  problem 1 query diamond A --given E=true --order D,B,C
  problem 2 independent burglary Burglary Earthquake --given John
  problem 3 decide oil --value-of Survey
} > sheet.md
cat sheet.md
