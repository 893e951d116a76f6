"""Review a half-coded table: find the codes that are likely wrong, and the blanks that need no check."""

from itertools import product

from padicfit import TaxonomyClassifier

CATEGORIES = {
    "Drinks > Tea": ["green tea", "black tea", "tea bags", "oolong tea"],
    "Drinks > Coffee": ["coffee beans", "ground coffee", "instant coffee", "espresso coffee"],
    "Home > Lamps": ["desk lamp", "floor lamp", "wall lamp", "reading lamp"],
    "Home > Kettles": ["steel kettle", "glass kettle", "travel kettle", "tea kettle"],
}
KINDS = ["budget", "classic", "deluxe", "large", "small", "imported", "local", "new", "plain", "boxed"]

products, codes = [], []
for category, things in CATEGORIES.items():
    for kind, thing in product(KINDS, things):
        products.append(f"{kind} {thing}")
        codes.append(None if kind in ("plain", "boxed") else category)
codes[products.index("large desk lamp")] = "Drinks > Coffee"  # This is the slip to find.
products.append("gift voucher, large")
codes.append(None)

review = TaxonomyClassifier().fit(products, codes).review(products, codes, accept=0.9)

for row in review.suspect.nonzero()[0]:
    print(f"Suspect: {products[row]!r} is coded {codes[row]} (suspicion {review.suspicion[row]:.2f})")
print(f"Of {codes.count(None)} blanks, {review.expected_accuracy:.0%} are expected to be right.")
print(f"{review.accepted.sum()} can go unchecked at an accuracy of 90%.")
