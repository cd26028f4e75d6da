def instances():
    return [{"size": size} for size in range(1, 25)]


def score(program, instance):
    miss = 36 * instance["size"] - program.guess(instance["size"])
    return {"score": -miss / 100, "feedback": f"short by {miss}"}
