#!/usr/bin/env bash
# Analyse a two-stage decision, to test for oil and then to drill, under aversion to risk.
set -euo pipefail

priory decide wildcatter --risk-tolerance 200

# The second stage, once the test has been made and its result is in.
priory decide wildcatter --risk-tolerance 200 --given Test=yes --given Result=open
