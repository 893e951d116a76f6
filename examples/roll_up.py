"""Roll the kinds of animal in a survey up into six groups, and see what each further group saves."""

import numpy as np

from padicfit import PadicKMedoids, Taxonomy

nouns = Taxonomy.wordnet()
animals = [noun for noun in nouns if "animal.n.01" in nouns.path(noun)]
sightings = np.random.default_rng(0).geometric(0.2, len(animals))

model = PadicKMedoids(n_clusters=6, taxonomy=nouns).fit(animals, sample_weight=sightings)
for group, (branch, medoid, loss) in enumerate(
    zip(model.branches_, model.medoids_, model.losses_, strict=True)
):
    kinds = np.count_nonzero(model.labels_ == group)
    print(f"{branch}: {kinds} kinds, such as {medoid}; loss with this many groups {float(loss):.1f}")
