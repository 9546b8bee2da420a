"""How `raf serve` holds up, with a package trained on weather 25 SPIS. Run it with nothing else running.

    python benchmarks/service.py DATA fairness                single parses during another client's batch
    python benchmarks/service.py DATA load [--rasa PROGRAM]   1 and 16 clients, beside `rasa run --enable-api`
    python benchmarks/service.py DATA reload                  16 clients, while the model is loaded again and again

PROGRAM is the `rasa` of an environment with rasa==3.6.21. It gets the same rows, and DIET's default network; it is
trained only briefly, since its speed does not depend on that. The clients share the machine with the server.
--keep holds the models for the next measure.
"""

import argparse
import http.client
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil
from common import heading, raf, read, row, run, sample, topv2

from raf_app.server.bodies import MAX_BATCH
from raf_core.data.limits import MAX_UTTERANCE_LENGTH

DIET = """recipe: default.v1
language: en
assistant_id: peer
pipeline:
- name: WhitespaceTokenizer
- name: LexicalSyntacticFeaturizer
- name: CountVectorsFeaturizer
- {name: CountVectorsFeaturizer, analyzer: char_wb, min_ngram: 1, max_ngram: 4}
- {name: DIETClassifier, epochs: 10, constrain_similarities: true, random_seed: 0}
"""
os.environ.update(RASA_TELEMETRY_ENABLED="false", TF_CPP_MIN_LOG_LEVEL="3")


def our_server(options):
    workspace, model = options.keep / "workspace", options.keep / "model"
    if not model.exists():
        raf(workspace, "import", *(topv2(options.data, "weather", split, 25) for split in ("train", "eval")))
        raf(workspace, "train", *(["--recipe", options.recipe] if options.recipe else []))
        raf(workspace, "package", model)
    return [sys.executable, "-m", "raf_app.cli", "serve", "--model", model]


def rasa_server(options):
    if not (options.keep / "models").exists():
        raf(options.keep / "workspace", "export", options.keep / "nlu.yml", "--split", "train")
        (options.keep / "config.yml").write_text(DIET)
        run(options.rasa, "train", "nlu", "--nlu", "nlu.yml", cwd=options.keep, stderr=subprocess.DEVNULL)
    return [options.rasa, "run", "--enable-api", "--quiet", "--interface", "127.0.0.1", "-m", options.keep / "models"]


def post(port, path, bodies):
    """Send the bodies in turn over one connection. Gives each one's seconds and answer, which is None for an error."""
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        for body in bodies:
            began = time.perf_counter()
            connection.request("POST", path, json.dumps(body), {"Content-Type": "application/json"})
            response = connection.getresponse()
            answer = json.load(response)
            yield time.perf_counter() - began, answer if response.status == 200 else None


@contextmanager
def serving(command, **options):
    """The port and the process of a server that has answered once."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with psutil.Popen([*command, "--port", str(port)], **quiet, **options) as server:
        try:
            while True:
                with suppress(ConnectionError):
                    list(post(port, "/model/parse", [{"text": "hello"}]))
                    break
                if server.poll() is not None:
                    sys.exit(f"This failed: {' '.join(map(str, command))}")
                time.sleep(0.2)
            yield port, server
        finally:
            with suppress(psutil.NoSuchProcess):
                for process in (*server.children(recursive=True), server):
                    process.kill()


def crowd(port, texts, clients):
    """Cells for the errors, the requests a second, and the median and p99 in milliseconds."""

    def client(share):
        answers = zip(share, post(port, "/model/parse", [{"text": text} for text in share]), strict=True)
        return [(seconds, bool(answer) and answer["text"] == text) for text, (seconds, answer) in answers]

    began = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        shares = pool.map(client, [texts[first::clients] for first in range(clients)])
        times, rights = zip(*(one for share in shares for one in share), strict=True)
    rate = len(texts) / (time.perf_counter() - began)
    return rights.count(False), f"{rate:.0f}", *(f"{1000 * wait:.0f}" for wait in np.quantile(times, [0.5, 0.99]))


def load(options, texts):
    servers = {"raf serve": our_server(options)} | ({"rasa run": rasa_server(options)} if options.rasa else {})
    heading("Server", "Clients", "Errors", "A second", "Median, ms", "p99, ms", "Memory, MB")
    for name, command in servers.items():
        with serving(command) as (port, server):
            crowd(port, texts[-32:], 16)
            for clients, requests in ((1, options.requests // 4), (16, options.requests)):
                cells = crowd(port, texts[:requests], clients)
                memory = sum(process.memory_info().rss for process in (server, *server.children(recursive=True)))
                row(name, clients, *cells, f"{memory / 1e6:.0f}")


def fairness(options, texts):
    """Without turns, a single parse that arrives as a batch begins would wait for all of it: a share of 1."""
    longest = [" ".join(texts[first : first + 200])[:MAX_UTTERANCE_LENGTH] for first in range(MAX_BATCH)]
    batches = {f"{MAX_BATCH} texts of {MAX_UTTERANCE_LENGTH:,} characters": longest}
    batches[f"{MAX_BATCH} ordinary texts"] = texts[-MAX_BATCH:]
    heading("The other client's batch", "Seconds", "Single parses", "Median, ms", "Longest, ms", "Share of the batch")
    with serving(our_server(options)) as (port, _), ThreadPoolExecutor(1) as other:
        for name, batch in batches.items():
            pending, waits = other.submit(list, post(port, "/parse", [{"texts": batch}])), []
            for seconds, answer in post(port, "/parse", ({"text": text} for text in texts)):
                assert answer
                waits.append(seconds)
                time.sleep(0.1)
                if pending.done():
                    break
            ((seconds, answers),) = pending.result()
            assert [answer["text"] for answer in answers] == batch
            spread = (f"{1000 * wait:.0f}" for wait in (np.median(waits), max(waits)))
            row(name, f"{seconds:.1f}", len(waits), *spread, f"{max(waits) / seconds:.3f}")


def reload(options, texts):
    heading("Reloads", "Errors", "A second", "Median, ms", "p99, ms", "Memory, MB")
    with serving(our_server(options)) as (port, server), ThreadPoolExecutor(1) as clients:
        pending, reloads = clients.submit(crowd, port, texts[: options.requests], 16), 0
        while not pending.done():
            reloads += sum(bool(answer) for _, answer in post(port, "/reload", [{}]))
            time.sleep(0.5)
        row(reloads, *pending.result(), f"{server.memory_info().rss / 1e6:.0f}")


def main():
    measures = {measure.__name__: measure for measure in (fairness, load, reload)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("measures", nargs="+", choices=measures)
    parser.add_argument("--rasa", metavar="PROGRAM")
    parser.add_argument("--recipe")
    parser.add_argument("--requests", type=int, default=1000, help="from 16 clients; one client sends a quarter")
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    texts = [example.text for example in sample(read(topv2(options.data, "weather", "test")), 5000)]
    with tempfile.TemporaryDirectory() as scratch:
        options.keep = (options.keep or Path(scratch)).absolute()
        for name in options.measures:
            measures[name](options, texts)


if __name__ == "__main__":
    main()
