"""An agent of two calls: `--agent agent.py:answer`. Calls through `ask` count in the budget."""


def answer(prompt, context, query, ask):
    facts = ask(f"Copy the facts that bear on this question.\n\n{context}\n\n{query}")
    return ask(
        [{"role": "system", "content": prompt}, {"role": "user", "content": f"{facts}\n\n{query}"}]
    )
