"""TDG: a few tests of what the task demands, then an answer in the task's own conversation."""

from collections.abc import Mapping, Sequence

from protocols import BaseTDGCompiler

WRITE_TESTS = """Do not answer the question. Write two to five Python functions \
such as `def test_facts(answer):` that check a reply to it, given as a str.
- Test one requirement each: the facts that the context demands, then the form.
- A wrong reply must fail, and a right one must pass however it is worded.
- Give each assert a message that says what to change.
- For meaning, _oracle(prompt, bool) asks a language model, which sees only the prompt. Use it \
in one test at most.
- Import only re, json or math. Reply with one Python code block."""


class SeedTester(BaseTDGCompiler):
    def compile_tests(self, context: str, query: str) -> str:
        prompt = f"{self._task(context, query)}\n\n{WRITE_TESTS}"
        return self._extract_code(self._call_llm([{"role": "user", "content": prompt}]))

    def generate_answer(
        self, context: str, query: str, messages_raw: Sequence[Mapping[str, str]] | None = None
    ) -> str:
        if messages_raw and len(context) <= self.context_char_limit:
            return self._call_llm(messages_raw).strip()
        return self._call_llm([{"role": "user", "content": self._task(context, query)}]).strip()

    def _task(self, context: str, query: str) -> str:
        context = self._prepare_prompt_text(context, self.context_char_limit)
        return f"{context}\n\n{self._prepare_prompt_text(query, self.query_char_limit)}".strip()
