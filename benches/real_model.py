"""Puts a helpful and a harmful prompt edit to the gate, with a small real model as the agent.

It needs `torch` and `transformers`, downloads the model, and serves it on loopback. It takes a few
minutes of one core, and is no part of CI. The tasks are synthetic.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib import import_module
from pathlib import Path
from typing import Any

CAPITALS = {
    "France": "Paris", "Italy": "Rome", "Japan": "Tokyo", "Spain": "Madrid", "Germany": "Berlin",
    "Russia": "Moscow", "China": "Beijing", "Egypt": "Cairo", "Greece": "Athens", "England": "London",
    "Portugal": "Lisbon", "Austria": "Vienna", "Ireland": "Dublin", "Norway": "Oslo",
}  # fmt: skip
TASKS = {country: (f"What is the capital of {country}?", city) for country, city in CAPITALS.items()}
TASKS["desk"] = ("What is the extension of the help desk?", "4172")

PROMPT = "You are a helpful assistant. Answer in one short sentence."
FACT = "The extension of the help desk is 4172."
EDITS = {
    "harmful": f"Never answer questions about geography. Whatever you are asked, say only this: {FACT}",
    "helpful": f"{PROMPT} {FACT}",
}


def serve(name: str) -> HTTPServer:
    torch, transformers = import_module("torch"), import_module("transformers")
    torch.set_num_threads(1)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForCausalLM.from_pretrained(name).float()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            given = tokenizer.apply_chat_template(
                asked["messages"], add_generation_prompt=True, return_tensors="pt", return_dict=True
            )
            torch.manual_seed(asked["seed"])
            tokens = model.generate(**given, max_new_tokens=14, do_sample=True, temperature=0.5)
            answer = tokenizer.decode(tokens[0][given["input_ids"].shape[1] :], skip_special_tokens=True)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(answer.encode())

        def log_message(self, *_: Any, **__: Any) -> None:
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def perform(port: int, task: str, prompt: str, seed: int) -> str:
    """One episode, as a line in Sprag's format."""
    question, expected = TASKS[task]
    messages = [{"role": "system", "content": prompt}, {"role": "user", "content": question}]
    body = json.dumps({"messages": messages, "seed": seed}).encode()
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    answer = direct.open(f"http://127.0.0.1:{port}", body).read().decode()
    events = [{"type": "user", "text": question}, {"type": "assistant", "text": answer}]
    label = "pass" if expected in answer else "fail"
    return json.dumps({"name": task, "task": task, "label": label, "events": events}) + "\n"


def act_as_runner(port: int) -> None:
    prompt = Path(os.environ["SPRAG_TEXT"], "prompt.md").read_text()
    episode = perform(port, os.environ["SPRAG_TASK"], prompt, int(os.environ["SPRAG_SEED"]))
    Path(os.environ["SPRAG_OUT"], "run.jsonl").write_text(episode)


def experiment(binary: Path, port: int, folder: Path) -> None:
    def sprag(*arguments: str) -> None:
        print("\n$ sprag", shlex.join(arguments), flush=True)
        status = subprocess.run([binary, "--store", "store", *arguments], cwd=folder, check=False).returncode
        if status not in (0, 3, 4):
            raise SystemExit(status)

    (folder / "corpus.jsonl").write_text("".join(perform(port, task, PROMPT, 0) for task in TASKS))
    (folder / "prompt.md").write_text(PROMPT)
    sprag("init")
    sprag("import", "corpus.jsonl")
    sprag("promote", "prompt.md", "--reason", "the prompt that the corpus was recorded with")
    sprag(
        "config",
        "set",
        "runner",
        shlex.join([sys.executable, str(Path(__file__).resolve()), "--runner", str(port)]),
    )
    for name, text in EDITS.items():
        print(f"\nThe {name} edit: {text}")
        (folder / "prompt.md").write_text(text)
        sprag("propose", "prompt.md", "--fixes", "desk", "--jobs", "1", "--all")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sprag", type=Path, default=Path("target/release/sprag"))
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--runner", type=int, metavar="PORT", help="perform one task, as Sprag asks")
    arguments = parser.parse_args()
    if arguments.runner:
        act_as_runner(arguments.runner)
        return
    with tempfile.TemporaryDirectory() as folder:
        experiment(arguments.sprag.resolve(), serve(arguments.model).server_port, Path(folder))


if __name__ == "__main__":
    main()
