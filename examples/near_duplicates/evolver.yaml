files: ["neardup/*.py"]
evaluate: python -m pytest -q && python bench.py
minimize: true
description: Make near_duplicates as fast as you can, in plain Python.
