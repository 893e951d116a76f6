"""Code job titles from a few examples and a code list, and find the ones that need a second look."""

from padicfit import Taxonomy, TaxonomyClassifier

titles = {
    "2": "Professionals",
    "22": "Health professionals",
    "221": "Medical doctors",
    "222": "Nurses and midwives",
    "23": "Teaching professionals",
    "231": "University teachers",
    "234": "Primary school teachers",
    "7": "Craft workers",
    "75": "Food workers",
    "751": "Bakers and butchers",
}
coded = {
    "family doctor": "221",
    "hospital doctor": "221",
    "district nurse": "222",
    "school nurse": "222",
    "university lecturer": "231",
    "primary teacher": "234",
}
model = TaxonomyClassifier(y_taxonomy=Taxonomy.from_codes(titles, titles))
model.fit(list(coded), list(coded.values()))

jobs = ["night nurse", "pastry baker", "teacher", "astronaut"]
for job, found in zip(jobs, model.explain(jobs), strict=True):
    mark = "check" if found.confidence < 0.8 else "accept"
    print(f"{mark:7}{job} -> {found.prediction} {titles[found.prediction]} ({found.confidence:.0%}): {found}")
