"""Learn a little Swahili and German, then inflect new words and show why."""

from padicfit import Inflector

SWAHILI = {"kitabu": "vitabu", "kiti": "viti", "kisu": "visu", "mtu": "watu", "mtoto": "watoto"}
GERMAN = [
    ("sagen", "V.PTCP;PST", "gesagt"),
    ("machen", "V.PTCP;PST", "gemacht"),
    ("kaufen", "V.PTCP;PST", "gekauft"),
    ("Baum", "N;NOM;PL", "Bäume"),
    ("Hand", "N;NOM;PL", "Hände"),
    ("Traum", "N;NOM;PL", "Träume"),
    ("Hund", "N;NOM;PL", "Hunde"),
]


def report(model, words):
    for rule in model.rules():
        print(" ", rule)
    for prediction in model.explain(words):
        print(f"{prediction.lemma} → {prediction.form}   by {prediction.rule}, support {prediction.support}")
    print()


report(Inflector().fit(list(SWAHILI), list(SWAHILI.values())), ["kikombe", "mtalii", "nyumba"])

model = Inflector().fit([(lemma, tags) for lemma, tags, _ in GERMAN], [form for _, _, form in GERMAN])
# No example is accusative, so the nominative's rules stand in.
report(model, [("lachen", "V.PTCP;PST"), ("Raum", "N;ACC;PL")])
