"""A small code list, made-up coded texts and a toy encoder, for the classifier's tests."""

import csv
import random
from zlib import crc32

import numpy as np

LIST = """code,title,synonyms,definition,excludes
22,Health workers,,,
221,Doctors,physician; surgeon,Diagnose and treat illness,midwife
222,Nurses,midwife; ward sister,Care for patients in hospitals,
75,Food workers,,,
751,Bakers,pastry cook; confectioner,Make bread and cakes,
752,Butchers,slaughterer; fishmonger,Cut and prepare meat,surgeon
96,Refuse workers,,,
961,Refuse sorters,recycling picker,Sort rubbish for recycling,
9611,Glass sorters,,,
9612,Paper sorters,,,
962,Truck drivers,trucker; haulier,Carry goods by road,
"""
TEXTS = {
    "heart surgeon": "221",
    "senior midwife": "222",
    "I make bread": "751",
    "long-distance trucker": "962",
    "paper sorter": "9612",
}
MEANINGS = {"medic": "doctor", "loaves": "baker"}


def letters(texts, salt=0):
    """A small encoder that counts the first letters of words, and knows two synonyms."""
    vectors = np.zeros((len(texts), 64))
    for row, text in enumerate(texts):
        for word in text.lower().split():
            vectors[row, crc32(MEANINGS.get(word, word)[:5].encode(), salt) % 64] += 1
    return vectors


def made_up(count, seed, hard=0.25):
    """Return texts with a word of their branch and mostly one of their leaf, and codes of four digits."""
    maker, draw = random.Random(0), random.Random(seed)
    codes = [f"{a}{b}1{c}" for a in "1234" for b in "12" for c in "123"]

    def words(count):
        return ["".join(maker.choices("abdeghiklmnoprstu", k=8)) for _ in range(count)]

    own, noise = {key: words(2) for key in [*codes, *(code[:2] for code in codes)]}, words(300)
    y = draw.choices(codes, k=count)
    parts = [[own[code[:2]], noise if draw.random() < hard else own[code], noise] for code in y]
    return [" ".join(map(draw.choice, part)) for part in parts], np.array(y, object)


def rows_of(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write(path, **columns):
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
