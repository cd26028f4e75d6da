# EVOLVE-BLOCK-START
DIAL = "dial-0000"
# EVOLVE-BLOCK-END


def guess(size):
    return size * sum(map(int, DIAL[-4:]))
