"""WordNet's nouns as 409-adic numbers: similar things are close."""

from padicfit import Taxonomy

nouns = Taxonomy.wordnet()
code = nouns.encode("mammoth.n.01")
print(nouns, f"mammoth.n.01 is {code}", " > ".join(nouns.path("mammoth.n.01")), sep="\n")
for other in ("indian_elephant.n.01", "dog.n.01", "oak.n.02", "justice.n.01"):
    print(f"{other:22} at distance {nouns.distance('mammoth.n.01', other, base=2)}")
print("its first ten digits:", nouns.decode(code % nouns.p**10))
