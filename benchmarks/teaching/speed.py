"""Time the real commands in Chromium: `results/teaching-speed.json`.

Usage: python benchmarks/teaching/speed.py {keys,watching}... [--pairs N] [--steps N]

`keys` is the time from a key's event, with the hand at rest, until the browser has drawn the next
step's pictures. `watching` trains one recipe in turns without and with a page that watches it.
Give it two idle cores: the load average is stored with each result.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from pilot import chromium, open_page

from planrl.runs.folder import RunFolder
from planrl.runs.tensor_files import load_tensors
from planrl.runs.versions import processor

RESULTS = Path(__file__).parents[1] / "results" / "teaching-speed.json"
PLANRL = (sys.executable, "-m", "planrl")
TAPS, WARM_UP = 40, 3
STOPWATCH = """() => {
  window.delays = [];
  let pressed = null;
  addEventListener("keydown", (event) => (pressed = event.timeStamp));
  new MutationObserver(() => {
    const since = pressed;
    pressed = null;
    // A task that is queued in an animation frame runs once that frame is painted.
    const stop = () => delays.push(performance.now() - since);
    if (since) requestAnimationFrame(() => setTimeout(stop));
  }).observe(document.getElementById("views"), { attributeFilter: ["data-step"] });
}"""
COUNTER = """() => {
  window.pictures = 0;
  const count = new MutationObserver(() => pictures++);
  count.observe(document.getElementById("views"), { attributeFilter: ["data-step"] });
}"""


@contextmanager
def served(*words: object) -> Iterator[str]:
    command = [*PLANRL, *map(str, words), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.send_signal(signal.SIGTERM)


def key_to_picture(task: str) -> dict[str, float]:
    with (
        TemporaryDirectory() as folder,
        served("teach", f"task={task}", "profile=objects", "--out", folder) as url,
        chromium() as browser,
    ):
        page = open_page(browser, url)
        page.wait_for_selector("#views[data-step]")
        page.evaluate(STOPWATCH)
        for tap in range(WARM_UP + TAPS):
            page.keyboard.press("ad"[tap % 2])
            time.sleep(0.5)  # Polling the page would take time from it.
            page.wait_for_selector('body[data-moving="false"]')
            if tap % 6 == 5:  # Before the episode's time runs out.
                page.click("#discard")
                page.wait_for_selector('#views[data-step="0"]')
            time.sleep(0.2)
        delays = page.evaluate("delays")[WARM_UP:]
    shares = np.quantile(delays, (0.5, 0.95, 1)).round().tolist()
    return dict(zip(("median_ms", "p95_ms", "most_ms"), shares, strict=True)) | {
        "taps": len(delays)
    }


def train(run: RunFolder, steps: int, *, watched: bool) -> dict[str, float]:
    words = ["task=pick-place", "profile=objects", "seed=3", f"steps={steps}"]
    words += ["env.variations=false", "evaluation={episodes: 1, videos: 0}"]
    with ExitStack() as stack:
        browser = stack.enter_context(chromium()) if watched else None
        started = time.monotonic()
        process = subprocess.Popen([*PLANRL, "train", *words, "--out", run.path], stdout=sys.stderr)
        if browser:
            while not run.recipe.exists() and process.poll() is None:
                time.sleep(0.2)
            page = open_page(browser, stack.enter_context(served("watch", run.path)))
            page.evaluate(COUNTER)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - started
        pictures = page.evaluate("pictures") if browser else 0
    used = usage.ru_utime + usage.ru_stime
    return {"seconds": round(seconds, 1), "cpu_seconds": round(used, 1), "pictures": pictures}


def watching(pairs: int, steps: int) -> dict[str, object]:
    timed: dict[bool, list] = {False: [], True: []}
    with TemporaryDirectory() as folder:
        runs = [RunFolder(Path(folder, str(index))) for index in range(2 * pairs)]
        for index, run in enumerate(runs):
            watched = index % 4 in (1, 2)  # So that a drift in the machine's speed cancels.
            timed[watched].append(train(run, steps, watched=watched))
        first, *others = (load_tensors(run.checkpoint)[0] for run in runs)
    ratios = {
        f"{key}_ratio": round(np.divide(*(sum(t[key] for t in timed[w]) for w in (True, False))), 3)
        for key in ("seconds", "cpu_seconds")
    }
    same = all(each[name].equal(first[name]) for each in others for name in first)
    return {"steps": steps, "alone": timed[False], "watched": timed[True], **ratios, "same": same}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=("keys", "watching"))
    parser.add_argument("--pairs", type=int, default=2)
    parser.add_argument("--steps", type=int, default=3000)
    arguments = parser.parse_args()
    for part in arguments.parts:
        if part == "keys":
            result = {task: key_to_picture(task) for task in ("robosuite-lift", "pick-place")}
        else:
            result = watching(arguments.pairs, arguments.steps)
        machine = {"processor": processor("cpu"), "cores": os.cpu_count()}
        print(result := result | machine | {"load": round(os.getloadavg()[0], 1)})
        earlier = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
        RESULTS.write_text(json.dumps(earlier | {part: result}, indent=2) + "\n")


if __name__ == "__main__":
    main()
