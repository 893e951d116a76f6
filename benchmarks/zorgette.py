"""How often is the faulty robot named, in generated scenarios?

python benchmarks/zorgette.py [--scenarios 100] [--missions 30] [--first-seed 0]
"""

import argparse
from collections import Counter

from harness import row

from padicfit import zorgette
from padicfit.zorgette import ROBOTS

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--scenarios", type=int, default=100)
parser.add_argument("--missions", type=int, default=30)
parser.add_argument("--first-seed", type=int, default=0)
args = parser.parse_args()

right = Counter()
for seed in range(args.first_seed, args.first_seed + args.scenarios):
    missions, faulty = zorgette.generate(seed, args.missions)
    codes = zorgette.encode(missions)
    for base in (2, 409):
        right[f"least loss without it, base {base}"] += zorgette.diagnose(codes, base).suspects == [faulty]
    slopes, _ = zorgette.least_squares(codes)
    right["smallest least-squares coefficient"] += ROBOTS[1 + (abs(slopes[1]) < abs(slopes[0]))] == faulty
row("method", f"right, of {args.scenarios}")
for method, count in right.items():
    row(method, count)
