"""Record ten model-made demonstrations of Stack with the page's keys, for `learn.py keys`.

Usage: python benchmarks/teaching/record_stack.py

It goes on from those that are already there. The keys are timed by the clock, so no two recordings
are the same.
"""

from learn import RUNS
from pilot import Pilot, chromium, open_page, teaching

import planrl
from planrl.browser.insight import Insight

FOLDER, COUNT = RUNS / "stack", 10


def main() -> None:
    Insight.poll = lambda _: None  # Nobody looks at the stages, and they would take the other core.
    recipe = planrl.load_recipe(overrides=["task=robosuite-stack", "seed=3"])
    with teaching(recipe, FOLDER) as (server, env), chromium() as browser:
        pilot = Pilot(open_page(browser, server.url), env)
        while len(list(FOLDER.glob("[!.]*.hdf5"))) < COUNT:
            pilot.stack()
            kept = env.info["success"]
            print("kept" if kept else "discarded", len(env.actions), "steps", flush=True)
            pilot.finish("Enter" if kept else "x")


if __name__ == "__main__":
    main()
