"""Code survey answers from a code list alone: its titles, synonyms and definitions are all the evidence."""

from pathlib import Path
from tempfile import TemporaryDirectory

from padicfit import Taxonomy, TaxonomyClassifier

LIST = """code,title,synonyms,definition
22,Health workers,,
221,Doctors,physician; surgeon,Diagnose and treat illness
222,Nurses,midwife; ward sister,Care for patients in hospitals and homes
75,Food workers,,
751,Bakers,pastry cook; confectioner,Make bread and cakes
752,Butchers,slaughterer; fishmonger,Cut and prepare meat
83,Drivers,,
832,Taxi drivers,cabbie; chauffeur,Carry passengers by car
833,Lorry drivers,trucker; haulier,Carry goods by road
"""
with TemporaryDirectory() as folder:
    (path := Path(folder, "jobs.csv")).write_text(LIST)
    jobs = Taxonomy.read(path)

answers = ["night nurse", "heart surgeon", "I make bread", "long-distance trucker", "driver", "astronaut"]
model = TaxonomyClassifier(y_taxonomy=jobs).fit(answers)

for answer, found in zip(answers, model.explain(answers), strict=True):
    print(f"{answer} -> {found.prediction} ({found.confidence:.0%}): {found}")
