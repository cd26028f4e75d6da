description: >
  Find formula(x, y) for measured data. An offset and a slope are fitted for you. The score is
  minus the mean squared error, divided by the variance of the target.
goal: as low an error as possible, with a small formula
generations: 60
goal_generations: 10
program_timeout: 30
