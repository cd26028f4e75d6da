description: >
  Pack 26 circles into the unit square so that the sum of their radii is as large as possible.
  pack() returns 26 rows of (x, y, radius). The check is exact: leave a margin for rounding.
program_timeout: 60
