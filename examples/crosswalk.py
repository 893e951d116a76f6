"""Finish mapping a shop's categories to a catalogue's, and see why each prediction was made."""

from padicfit import Taxonomy, TaxonomyRegressor

catalogue = Taxonomy.from_paths(
    [
        *(f"Grocery > Tea > {kind}" for kind in ("Black", "Green", "Oolong", "White")),
        "Home > Kitchenware > Kettles",
        "Home > Lighting",
    ]
)
mapped = {
    "Drinks > Teas > Black": "Grocery > Tea > Black",
    "Drinks > Teas > Green": "Grocery > Tea > Green",
    "Drinks > Teas > White": "Grocery > Tea > White",
    "Lamps > Desk": "Home > Lighting",
    "Lamps > Floor": "Home > Lighting",
}
model = TaxonomyRegressor(y_taxonomy=catalogue).fit(list(mapped), list(mapped.values()))

unmapped = ["Drinks > Teas > Oolong", "Drinks > Teas > Rooibos", "Lamps > Wall"]
for category, explanation in zip(unmapped, model.explain(unmapped), strict=True):
    print(f"{category} -> {explanation.prediction}\n    {explanation}")
