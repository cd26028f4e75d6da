evaluate: make -s && ./bench
minimize: true
description: Make commonest() as fast as you can.
