"""Task files in the shapes that people have them, each with its right reading. Model-labelled.

A case is a file's name, its text, any `--field` options, and what its first task must hold.
"""

import json
from dataclasses import dataclass


@dataclass(frozen=True)
class Case:
    name: str
    text: str
    fields: tuple = ()
    answers: tuple | None = None
    options: tuple | None = None  # in letter order
    shown: tuple = ()  # in the query or the context
    hidden: tuple = ()  # nowhere that a candidate can see
    task_id: str | None = None
    count: int | None = None


def lines(*records, **expected):
    return Case("t.jsonl", "\n".join(json.dumps(record) for record in records), **expected)


def whole(value, **expected):
    return Case("t.json", json.dumps(value, indent=1), **expected)


def table(text, name="t.csv", **expected):
    return Case(name, text, **expected)


def chat(*turns, role="role", content="content"):
    return [{role: who, content: said} for who, said in turns]


Q = "Which river runs through Cairo?"
RIVERS = ("Rhine", "Nile", "Volga", "Seine")
ROW = f"{Q},Rhine,Nile,Volga,Seine"
NILE = {"options": RIVERS, "answers": ("B",), "shown": (Q,)}

OPTION_COLUMNS = {
    "lower case": table(f"question,a,b,c,d,answer\n{ROW},b\n", **NILE),
    "from choice0": table(f"question,choice0,choice1,choice2,choice3,label\n{ROW},1\n", **NILE),
    "from option1": table(f"question,option1,option2,option3,option4,answer\n{ROW},2\n", **NILE),
    "option_a": table(f"prompt,option_a,option_b,option_c,option_d,answer\n{ROW},B\n", **NILE),
    "Option A": table(f"Question,Option A,Option B,Option C,Option D,Answer\n{ROW},Nile\n", **NILE),
    "answer_a": table(f"question,answer_a,answer_b,answer_c,answer_d,correct\n{ROW},B\n", **NILE),
    "opa": table(f"question,opa,opb,opc,opd,cop\n{ROW},B\n", fields=("answer=cop",), **NILE),
    "ending0": table(f"question,ending0,ending1,ending2,ending3,label\n{ROW},1\n", **NILE),
    "gold names its column": table(
        f"question,Option A,Option B,Option C,Option D,Correct Answer\n{ROW},Option B\n", **NILE
    ),
    "out of order": table(f"answer,D,C,B,A,question\nB,Seine,Volga,Nile,Rhine,{Q}\n", **NILE),
    "unused fifth": table(f"question,A,B,C,D,E,answer\n{ROW},,B\nTwo?,1,2,3,4,5,B\n", **NILE),
    "in JSON": lines(
        {"question": Q, **dict(zip("ABCD", RIVERS, strict=True)), "answer": "B"}, **NILE
    ),
    "keyed by letter": lines(
        {"question": Q, "options": dict(zip("ABCD", RIVERS, strict=True)), "answer": "B"}, **NILE
    ),
    "operands are no options": table(
        "question,a,b,answer\nWhat is 3 + 4?,3,4,7\n", answers=("7",), options=()
    ),
}

BLANK_CHOICES = {
    "first": lines(
        {"question": Q, "choices": ["", "Rhine", "Nile"], "answer": 2}, answers=("Nile",)
    ),
    "null": lines(
        {"question": Q, "choices": ["Rhine", None, "Nile", "Po"], "answer": 2}, answers=("Nile",)
    ),
    "spaces, by letter": lines(
        {"question": Q, "options": ["Rhine", "  ", "Nile", "Po"], "answer": "C"}, answers=("Nile",)
    ),
    "in a column": table(f"question,A,B,C,D,answer\n{Q},Rhine,,Nile,Po,C\n", answers=("Nile",)),
    "padding": lines({"question": Q, "choices": [*RIVERS, "", ""], "answer": 1}, **NILE),
}


def labelled(labels, gold):
    choices = {"text": list(RIVERS), "label": list(labels)}
    return lines({"question": Q, "choices": choices, "answer": gold}, **NILE)


OWN_LABELS = {
    "numbers, gold as a number": labelled([1, 2, 3, 4], 2),
    "roman": labelled(["i", "ii", "iii", "iv"], "ii"),
    "later letters": labelled("FGHJ", "G"),
    "shuffled letters": labelled("CADB", "A"),
    "objects": lines(
        {
            "question": Q,
            "choices": [{"label": str(n), "text": text} for n, text in enumerate(RIVERS, 1)],
            "answerKey": "2",
        },
        **NILE,
    ),
    "keyed by number": lines(
        {"question": Q, "options": dict(zip("1234", RIVERS, strict=True)), "answer": "2"}, **NILE
    ),
    "under the question": lines(
        {
            "question": {
                "stem": Q,
                "choices": [
                    {"label": a, "text": text} for a, text in zip("ABCD", RIVERS, strict=True)
                ],
            },
            "answerKey": "B",
        },
        **NILE,
    ),
    "written into the texts": lines(
        {
            "question": Q,
            "options": [f"{a}) {text}" for a, text in zip("ABCD", RIVERS, strict=True)],
            "answer": "B",
        },
        **NILE,
    ),
    "counted from one": lines(
        {"question": Q, "choices": RIVERS, "answer": 2},
        {"question": "And Paris?", "choices": RIVERS, "answer": 4},
        **NILE,
    ),
}


def pick(options, gold, right):
    return lines({"question": "Which?", "options": options, "answer": gold}, answers=(right,))


LETTER_OR_TEXT = {
    "blood groups": pick(["O", "AB", "A", "B"], "A", "O"),
    "notes": pick(["G", "C", "E", "F"], "C", "E"),
    "bracketed": pick(["D", "C", "B", "A"], "(D)", "A"),
    "no such letter": pick(["P", "K", "N", "B"], "K", "K"),
    "texts elsewhere in the file": lines(
        {"question": "Boron?", "options": ["P", "K", "N", "B"], "answer": "B"},
        {"question": "Iron?", "options": ["Fe", "Ir", "In", "I"], "answer": "Fe"},
        {"question": "Tin?", "options": ["Ti", "Sn", "Tn", "Si"], "answer": "Sn"},
        options=("P", "K", "N", "B"),
        answers=("D",),
    ),
    "indexes elsewhere in the file": lines(
        {"question": "1 + 1?", "choices": ["1", "3", "4", "2"], "answer": 3},
        {"question": Q, "choices": RIVERS, "answer": 1},
        options=("1", "3", "4", "2"),
        answers=("D",),
    ),
}

SEVERAL = {"options": RIVERS, "answers": ("A", "D")}
EUROPE = "Which rivers run through France?"
SEVERAL_OPTIONS = {
    "indexes": lines({"question": EUROPE, "choices": RIVERS, "answer": [0, 3]}, **SEVERAL),
    "texts": lines(
        {"question": EUROPE, "choices": RIVERS, "answers": ["Rhine", "Seine"]}, **SEVERAL
    ),
    "run together": lines({"question": EUROPE, "choices": RIVERS, "answer": "AD"}, **SEVERAL),
    "in one cell": table(
        f'question,A,B,C,D,answer\n{EUROPE},{",".join(RIVERS)},"A, D"\n', **SEVERAL
    ),
    "with and": lines({"question": EUROPE, "choices": RIVERS, "answer": "A and D"}, **SEVERAL),
    "flags": lines(
        {"question": EUROPE, "choices": RIVERS, "answer": [True, False, False, True]}, **SEVERAL
    ),
    "scores": lines(
        {"input": EUROPE, "target_scores": dict(zip(RIVERS, [1, 0, 0, 1], strict=True))}, **SEVERAL
    ),
}

DO, ON = "Make it plural.", "one goose"
BOTH = {"shown": (DO, ON), "answers": ("two geese",), "hidden": ("two geese",)}
TWO_PARTS = {
    "table": table(f"instruction,input,output\n{DO},{ON},two geese\n", **BOTH),
    "capitals": lines({"Input": ON, "Instruction": DO, "Output": "two geese"}, **BOTH),
    "context and response": lines(
        {"instruction": DO, "context": ON, "response": "two geese"}, **BOTH
    ),
    "question and input": lines({"question": DO, "input": ON, "answer": "two geese"}, **BOTH),
    "prompt and text": lines({"prompt": DO, "text": ON, "completion": "two geese"}, **BOTH),
    "system": lines({"system": DO, "question": ON, "response": "two geese"}, **BOTH),
    "all three": lines(
        {"instruction": DO, "input": ON, "context": "Birds.", "output": "two geese"},
        shown=(DO, ON, "Birds."),
    ),
    "no input": lines({"instruction": DO, "input": None, "output": "geese"}, shown=(DO,)),
    "output beside a gold": lines(
        {"question": ON, "output": "gooses", "answer": "geese"},
        answers=("geese",),
        hidden=("gooses",),
    ),
}

ASKED = (("system", "Name the currency."), ("user", "Japan?"))
YEN = {"answers": ("Yen",), "hidden": ("Yen",), "shown": ("Japan?", "Name the currency.")}
LAST_TURN = {
    "no other answer": lines({"messages": chat(*ASKED, ("assistant", "Yen"))}, **YEN),
    "another answer": lines(
        {"messages": chat(*ASKED, ("assistant", "It is the Yen.")), "answer": "Yen"}, **YEN
    ),
    "earlier turns stay": lines(
        {
            "messages": chat(
                ("user", "India?"), ("assistant", "Rupee"), ("user", "Japan?"), ("assistant", "Yen")
            )
        },
        answers=("Yen",),
        shown=("Rupee",),
        hidden=("Yen",),
    ),
    "under input": lines({"input": chat(*ASKED, ("assistant", "Yen"))}, **YEN),
    "in parts": lines(
        {"messages": chat(*ASKED, ("assistant", [{"type": "text", "text": "Yen"}]))}, **YEN
    ),
    "from and value": lines(
        {
            "conversations": chat(
                ASKED[0], ("human", "Japan?"), ("gpt", "Yen"), role="from", content="value"
            )
        },
        **YEN,
    ),
    "with rubrics": lines(
        {"messages": chat(*ASKED, ("assistant", "Yen")), "rubrics": ["Is brief."]}, hidden=("Yen",)
    ),
    "completion as a chat": lines(
        {"prompt": chat(*ASKED), "completion": chat(("assistant", "Yen"))}, **YEN
    ),
    "two final turns": lines(
        {"messages": chat(*ASKED, ("assistant", "Yen, I think."), ("assistant", "Yen"))}, **YEN
    ),
}

REASONED = "Yes, since ice is less dense than water."
WITH_REASON = {
    "kept whole": lines({"question": "Does ice float?", "answer": REASONED}, answers=(REASONED,)),
    "in a table": table(f'input,target\nDoes ice float?,"{REASONED}"\n', answers=(REASONED,)),
}

TEXT_AND_LABEL = {
    "sentence": table("sentence\tlabel\nA dull film.\t0\n", "t.tsv", answers=("0",)),
    "capitals": table("Text,Label\nA dull film.,bad\n", answers=("bad",), shown=("dull",)),
    "label_text": lines(
        {"text": "A dull film.", "label": 0, "label_text": "negative"}, answers=("negative",)
    ),
    "premise": lines(
        {"premise": "All cats nap.", "hypothesis": "Tom naps.", "label": "neutral"},
        shown=("All cats nap.", "Tom naps."),
        answers=("neutral",),
    ),
    "label beside an answer": lines(
        {"question": Q, "answer": "Nile", "label": "easy"}, answers=("Nile",)
    ),
}

CITY = {"city": "Köln", "zip": "50667", "tags": ["old", "big"]}
GOLD = {"answers": (json.dumps(CITY, ensure_ascii=False),)}
OBJECT_ANSWERS = {
    "nested": lines({"input": "Parse it.", "output": CITY}, **GOLD),
    "as text": lines({"question": "Parse it.", "answer": GOLD["answers"][0]}, **GOLD),
    "in a cell": table(
        'question,answer\nParse it.,"{""zip"": ""50667""}"\n', answers=('{"zip": "50667"}',)
    ),
    "a list of objects": lines(
        {"question": "List them.", "answer": [{"n": 1}, {"n": 2}]},
        answers=('[{"n": 1}, {"n": 2}]',),
    ),
    "with a field named text": lines(
        {"question": "Parse it.", "answer": {"text": "Hi", "to": "Bo"}},
        answers=('{"text": "Hi", "to": "Bo"}',),
    ),
    "spans are no object": lines(
        {"question": Q, "answers": {"text": ["Nile"], "answer_start": [4]}}, answers=("Nile",)
    ),
}

ONE, TWO = {"question": Q, "answer": "Nile"}, {"question": "And Paris?", "answer": "Seine"}
KEYED_BY_ID = {
    "numbers": whole({"1021": ONE, "77": TWO}, task_id="1021", count=2, answers=("Nile",)),
    "on one line": Case("t.json", json.dumps({"q1": ONE, "q2": TWO}), task_id="q1", count=2),
    "one task": whole({"q1": ONE}, task_id="q1", count=1),
    "an id of its own": whole({"0": {**ONE, "id": "x"}, "1": TWO}, task_id="x", count=2),
    "under a key": whole({"version": 2, "data": {"a": ONE, "b": TWO}}, task_id="a", count=2),
    "by column": whole(
        {"question": {"0": Q, "1": "And Paris?"}, "answer": {"0": "Nile", "1": "Seine"}},
        answers=("Nile",),
        count=2,
    ),
    "columns as lists": whole(
        {"question": [Q, "And Paris?"], "answer": ["Nile", "Seine"]}, answers=("Nile",), count=2
    ),
}

BARE = f"{ROW},B\nAnd Paris?,Rhine,Nile,Volga,Seine,D\n"
NO_HEADER = {
    "a range": table(BARE, fields=("query=1", "choices=2-5", "answer=6"), count=2, **NILE),
    "a list": table(BARE, fields=("query=1", "choices=2,3,4,5", "answer=6"), count=2, **NILE),
    "tabs": table(
        "ham\tLunch?\nspam\tWin now\n",
        "t.tsv",
        fields=("answer=1", "query=2"),
        answers=("ham",),
        count=2,
    ),
    "semicolons, blank rows": table(
        f"\r\n{Q};Nile\r\n;\r\nAnd Paris?;Seine\r\n",
        fields=("query=1", "answer=2"),
        answers=("Nile",),
        count=2,
    ),
    "a header after all": table(
        f"question,answer\n{Q},Nile\n", fields=("query=1", "answer=2"), answers=("Nile",), count=1
    ),
}

BIRD = "Which bird swims?"
AS_SAVED = {
    "option columns from Excel": table(
        "\ufeffid;Question;Option A;Option B;Option C;Correct Answer\r\n"
        f"1;{BIRD};Crow;Penguin;Owl;B\r\n",
        answers=("Penguin",),
    ),
    "choice_1 with a text as gold": table(
        f"question,choice_1,choice_2,choice_3,answer\n{BIRD},Crow,Penguin,Owl,Penguin\n",
        answers=("Penguin",),
    ),
    "null and blank options": lines(
        {"question": BIRD, "options": [None, "crow", " ", "penguin", "owl"], "answer": "D"},
        answers=("penguin",),
    ),
    "objects with numbered labels": lines(
        {
            "question": BIRD,
            "choices": [{"label": "1", "text": "penguin"}, {"label": "2", "text": "owl"}],
            "answer": "1",
        },
        answers=("penguin",),
    ),
    "blood groups": lines(
        {"question": "Only the B antigen?", "choices": ["B", "AB", "O", "A"], "answer": "A"},
        {"question": "No antigens?", "choices": ["B", "AB", "O", "A"], "answer": "C"},
        answers=("B",),
    ),
    "several letters in a cell": table(
        'question,A,B,C,D,answer\nWhich are mammals?,whale,shark,bat,trout,"A,C"\n',
        answers=("whale", "bat"),
    ),
    "instruction, context and response": table(
        "instruction,context,response\nWho came first?,Ada came before Bo.,Ada\n",
        shown=("Who came first?", "Ada came before Bo."),
        answers=("Ada",),
    ),
}

KINDS = {
    "as saved": AS_SAVED,
    "option columns": OPTION_COLUMNS,
    "blank choices": BLANK_CHOICES,
    "own labels": OWN_LABELS,
    "letter or text": LETTER_OR_TEXT,
    "several options": SEVERAL_OPTIONS,
    "two parts": TWO_PARTS,
    "last turn": LAST_TURN,
    "with a reason": WITH_REASON,
    "text and label": TEXT_AND_LABEL,
    "object answers": OBJECT_ANSWERS,
    "keyed by id": KEYED_BY_ID,
    "no header": NO_HEADER,
}

# What is ambiguous or broken, with words that the message must hold.
REFUSED = {
    "the gold is blank": (
        lines({"question": Q, "choices": ["Rhine", "", "Nile"], "answer": 1}),
        "blank",
    ),
    "no such label": (labelled("1234", "7"), "7"),
    "no such option": (table(f"question,A,B,C,D,answer\n{ROW},E\n"), "E"),
    "no header, no positions": (table(BARE), "--field"),
    "a position too far": (table(BARE, fields=("query=1", "answer=9")), "9"),
    "position zero": (table(BARE, fields=("query=0", "answer=5")), "from 1"),
    "only a reply": (lines({"messages": chat(("assistant", "Yen"))}), "user"),
}

# A column's name and its cells, for train, validation and test.
SPLIT_COLUMNS = [
    ("split", "train", "validation", "test"),
    ("Split", "Train", "Val", "TEST"),
    ("set", "training", "valid", "testing"),
    ("partition", " train", "dev ", "holdout"),
    ("subset", "train", "development", "test"),
    ("data_split", "train", "eval", "test"),
]

# Fields that look like part of the task: each reaches the model, or a warning names it.
NOT_DROPPED = {
    "hint": "It is long.",
    "system_prompt": "Be brief.",
    "table": [["river", "km"], ["Nile", 6650]],
    "document": "See page 2.",
    "image": "maps/egypt.png",
    "distractor1": "Rhine",
    "body": "Cairo lies on a river that flows north into the Mediterranean.",
}
