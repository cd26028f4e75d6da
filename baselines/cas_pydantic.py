"""CaS with types: entities are pydantic models, and their relations a networkx graph."""

from protocols import BaseCaSCompiler

HEADER = "import networkx as nx\nfrom pydantic import BaseModel, Field\n\nGRAPH = nx.DiGraph()\n"

COMPILE = f"""Model the user's text in Python. This has already run:
{HEADER}
- Define a BaseModel for each kind of entity, and a dict ENTITIES of instances by name.
- Add each relation with GRAPH.add_edge(source, target, relation="...").
- Write rules as functions. Follow the text exactly, even where you know better.
- Do not answer anything, print, or use files. Reply with one Python code block."""

SOLVE = """Write Python code that answers the question from ENTITIES, GRAPH and the functions \
shown, which have already run. CONTEXT holds the original text. For judgement or wording, \
_oracle(prompt, return_type) asks a language model, which sees only the prompt, and returns a \
bool, int, float or str. End by setting FINAL_ANSWER. Reply with one Python code block."""


class TypedCompiler(BaseCaSCompiler):
    def compile_sandbox(self, context: str) -> str:
        if not context.strip():
            return f"{HEADER}ENTITIES = {{}}"
        text = self._prepare_prompt_text(context, self.context_char_limit)
        code = self._write_code(COMPILE, text)
        # That import must open a file, so it cannot follow the header.
        return HEADER + code.replace("from __future__ import annotations", "")

    def generate_solver(self, query: str, sandbox_schema: str) -> str:
        question = self._prepare_prompt_text(query, self.query_char_limit)
        return self._write_code(SOLVE, f"```python\n{sandbox_schema}\n```\n\nQuestion: {question}")

    def _write_code(self, instruction: str, text: str) -> str:
        turns = [{"role": "system", "content": instruction}, {"role": "user", "content": text}]
        return self._extract_code(self._call_llm(turns))
