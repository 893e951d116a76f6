"""Fit a table with the command line, then load the saved model in Python."""

import subprocess
import sys
import tempfile
from pathlib import Path

import padicfit

with tempfile.TemporaryDirectory() as folder:
    table, saved = Path(folder, "line.csv"), Path(folder, "model.json")
    table.write_text("x,y\n0,1\n2,2\n4,3\n6,4\n8,32\n")
    subprocess.run(
        [sys.executable, "-m", "padicfit", "fit", table, "-t", "y", "-p", "3", "-o", saved], check=True
    )
    model = padicfit.load(saved)

print("\nAt x = 3**40:", model.predict([[3**40]])[0])
