"""A text as its runs of words."""


def words(text):
    """In lower case. Whatever is no letter or digit ends a word."""
    found, word = [], ""
    for character in text.lower() + " ":
        if character.isalnum():
            word += character
        elif word:
            found.append(word)
            word = ""
    return found


def shingles(text, size=3):
    """Each distinct run of `size` words, in the order in which they first appear."""
    all_words, found = words(text), []
    for start in range(len(all_words) - size + 1):
        run = tuple(all_words[start : start + size])
        if run not in found:
            found.append(run)
    return found
