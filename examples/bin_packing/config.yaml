description: >
  Online bin packing of long streams. Bins hold 100. Item sizes are whole numbers from a Weibull
  distribution (scale 45, shape 3). The score is minus the space wasted after 250 items, in percent
  of their size. The 12 emptiest bins are taken to be still filling, and do not count.
# A task is 2,000 items, so one ranks a child well enough. Validation and test catch overfitting.
evaluator: sample
tasks_per_eval: 1
program_timeout: 20
