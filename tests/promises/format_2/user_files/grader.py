def grade(task, answer):
    return task.answers[0] in answer, f"the answer was {answer}"
