"""Run trials on Dask workers, while keys, gold answers, budget and journal stay here."""
