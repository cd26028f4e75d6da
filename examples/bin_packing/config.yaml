description: >
  Online bin packing. Bins hold 100. Item sizes are whole numbers from a Weibull distribution
  (scale 45, shape 3), 1,000 to a stream. The score is minus the percentage of bins used beyond
  the lower bound.
# A task is 4,000 items, so one ranks a child well enough. Validation and test catch overfitting.
evaluator: sample
tasks_per_eval: 1
program_timeout: 20
