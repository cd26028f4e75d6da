import json
import os
import sys
import urllib.request
from pathlib import Path

task = json.load(sys.stdin)
text = f"{Path('prompt.txt').read_text()} {task['context']} {task['query']}"
body = {"model": "worker", "temperature": 0, "messages": [{"role": "user", "content": text}]}
request = urllib.request.Request(
    os.environ["OPENAI_BASE_URL"] + "/chat/completions",
    json.dumps(body).encode(),
    {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}", "Content-Type": "application/json"},
)
print(json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"])
