"""Find the formulas in a month's payroll, and check the next month against them."""

import numpy as np

from padicfit import audit


def payroll(seed, rows=200):
    random = np.random.default_rng(seed)
    grade = random.choice(["junior", "senior"], rows)
    hours, rate = random.integers(80, 180, rows), random.integers(1500, 4500, rows)
    gross = hours * rate
    pension = (gross * np.where(grade == "senior", 75, 40) + 500) // 1000
    cents = {"rate": rate, "gross": gross, "pension": pension, "net": gross - pension}
    return {"grade": grade, "hours": hours} | {name: amounts / 100 for name, amounts in cents.items()}


may = payroll(seed=5)
may["gross"][17] += 900
rules = audit(may)
print(rules)

june = payroll(seed=6)
june["net"][3] -= 0.10
print()
for formula in rules.check(june).formulas:
    for broken in formula.first_broken:
        print(f"June, row {broken.row}: {broken.wrong_cell} should be {broken.likely_value}")
