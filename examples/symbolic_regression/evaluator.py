"""Scores a formula on the tables that run.py puts beside this file. The targets stay here.

An offset and a slope are fitted on fit.csv, so that the search has only the shape to find.
"""

from pathlib import Path

import numpy as np


def apply(program, table):
    *inputs, target = np.loadtxt(table, delimiter=",", skiprows=1, unpack=True)
    return np.array(program.formula.map(*(column.tolist() for column in inputs)), float), target


def score(program):
    values, target = apply(program, "fit.csv")
    if not np.isfinite(values).all():
        raise ValueError("the formula is not finite on every row")
    design = np.column_stack([np.ones_like(values), values])
    offset, slope = np.linalg.lstsq(design, target)[0].tolist()
    if Path("unseen.csv").exists():
        values, target = apply(program, "unseen.csv")
    error = np.mean((offset + slope * values - target) ** 2) / np.var(target)
    return {"score": -float(error), "offset": offset, "slope": slope}
