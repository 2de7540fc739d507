"""Score a spreadsheet of patients with blanks, pick a test for one, and refit the tables."""

from pathlib import Path

import numpy as np
import polars as pl

import priory as pr

clinic = pr.load(Path(__file__).with_name("clinic.toml"))

# A stand-in for your spreadsheet: 2,000 patients, with three cells in ten left blank.
random = np.random.default_rng(0)
clinic.sample(2000, seed=0).select(
    pl.when(pl.Series(random.random(2000) > 0.3)).then(name) for name in clinic.variables
).write_csv("patients.csv")

print(clinic.predict("patients.csv", ["Illness"]).head())

patient = clinic.given(Smoker="yes", Fever="yes")
print(patient.query("Illness"))
print(patient.next_tests("Illness", costs={"Swab": 15, "Xray": 60}))

# The present tables count as 10 cases a row, and no patient is dropped for a blank.
refitted = pr.fit(clinic, "patients.csv", prior_weight=10)
print(refitted.fit_report)
print(refitted.table("Fever"))
pr.save(refitted, "refitted.toml")
