"""CaS: facts become data and rules become functions; the oracle judges what code cannot."""

from protocols import BaseCaSCompiler

COMPILE = """Turn the user's text into Python code that a later program will query.
- Put facts in dicts and lists, and write rules and procedures as functions.
- Keep names, numbers and conditions exactly as written, even where you know better.
- Keep instructions on the form of answers in a list named INSTRUCTIONS.
- Do not answer anything, print, or use files. Reply with one Python code block."""

SOLVE = """Write Python code that answers the question. The code shown has already run: use its \
names, and do not repeat it.
- CONTEXT holds the original text, and QUERY the question.
- For judgement or wording, _oracle(prompt, return_type) asks a language model and returns a \
bool, int, float or str. It sees only the prompt. Use it a few times at most.
- End by setting FINAL_ANSWER to the complete answer, in the form that is asked for.
- Do not print or use files. Reply with one Python code block."""


class SeedCompiler(BaseCaSCompiler):
    def compile_sandbox(self, context: str) -> str:
        if not context.strip():
            return "INSTRUCTIONS = []"
        text = self._prepare_prompt_text(context, self.context_char_limit)
        return self._write_code(COMPILE, text)

    def generate_solver(self, query: str, sandbox_schema: str) -> str:
        question = self._prepare_prompt_text(query, self.query_char_limit)
        return self._write_code(SOLVE, f"```python\n{sandbox_schema}\n```\n\nQuestion: {question}")

    def _write_code(self, instruction: str, text: str) -> str:
        messages = [{"role": "system", "content": instruction}, {"role": "user", "content": text}]
        return self._extract_code(self._call_llm(messages, temperature=0.0))
