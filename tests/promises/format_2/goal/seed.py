from protocols import BaseProtocol

DIAL = "dial-0000"


class Dialled(BaseProtocol):
    def perception(self, context):
        return {"context": context}

    def cognition(self, query, perceived_info):
        prompt = f"{DIAL} {perceived_info['context']} {query}"
        return self._call_llm([{"role": "user", "content": prompt}])

    def verification(self, answer, context):
        return True
