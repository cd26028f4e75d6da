"""CaS at its plainest: the context as a dict, and a solver that reads it."""

from protocols import BaseCaSCompiler

COMPILE = "Write Python code that stores every fact and rule above in one dict named FACTS."
SOLVE = "Write Python code that answers the question from FACTS, and sets FINAL_ANSWER."


class NaiveCompiler(BaseCaSCompiler):
    def compile_sandbox(self, context: str) -> str:
        if not context.strip():
            return "FACTS = {}"
        context = self._prepare_prompt_text(context, self.context_char_limit)
        return self._write_code(f"{context}\n\n{COMPILE}")

    def generate_solver(self, query: str, sandbox_schema: str) -> str:
        return self._write_code(f"{sandbox_schema}\n\nQuestion: {query}\n\n{SOLVE}")

    def _write_code(self, prompt: str) -> str:
        return self._extract_code(self._call_llm([{"role": "user", "content": prompt}]))
