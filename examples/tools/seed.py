from protocols import BaseProtocol


class FewShot(BaseProtocol):
    def perception(self, context):
        return {"context": context}

    def cognition(self, query, perceived_info):
        shots = [
            f"{self.question(shot['context'], shot['query'])} {shot['answer']}"
            for shot in self._examples(2, like=query)
        ]
        prompt = "\n\n".join([*shots, self.question(perceived_info["context"], query)])
        return self._call_llm([{"role": "user", "content": prompt}], max_tokens=16)

    def question(self, context, query):
        found = self._call_tool("search", context, query, count=2)
        return f"{' '.join(found)}\n{query}\nAnswer:"

    def verification(self, answer, context):
        return bool(answer.strip())
