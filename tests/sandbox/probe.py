"""An entry module that runs any code, with nothing in front of the kernel."""

import textwrap


class Guest:
    def __init__(self, request):
        self._request = request

    def run(self, body, value=None):
        scope = {"request": self._request, "load": __import__, "value": value}
        source = "def main():\n" + textwrap.indent(textwrap.dedent(body), " ")
        exec(compile(source, "<probe>", "exec"), scope)
        return scope["main"]()
