"""Analyse a two-stage decision, to test for oil and then to drill, under aversion to risk."""

import priory as pr

wildcatter = pr.example("wildcatter")
averse = pr.Exponential(risk_tolerance=200)

print(wildcatter.expected_utilities(averse))

plan = wildcatter.solve(averse)
print(plan)
print(plan.risk_profile)
print("After an open result, drill:", plan.policy["Drill"](Test="yes", Result="open"))
print(f"Risk premium: {plan.risk_profile.risk_premium(averse):.2f}")

print(wildcatter.value_of_information("Oil", utility=averse))

for tolerance in (1000, 200, 50):
    plan = wildcatter.solve(pr.Exponential(tolerance))
    test, worth = plan.policy["Test"](), plan.certainty_equivalent
    print(f"Risk tolerance {tolerance}: Test={test}, worth {worth:.2f} for sure")
