"""Options and fixtures of the planning benchmark, which run.sh sets up and starts."""

from pathlib import Path

import pytest

from . import problems, report
from .results import FULL, QUICK, Results

RESULTS = pytest.StashKey[Results]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--ompl", type=Path, help="the ompl_peer executable")
    parser.addoption("--motionbenchmaker", type=Path, help="the folder of the robots' folders")
    parser.addoption("--publish", action="store_true", help="rewrite the tables and the plot")
    parser.addoption("--quick", action="store_true", help="few runs; results go under build/")


def _path_option(request: pytest.FixtureRequest, name: str) -> Path:
    path = request.config.getoption(name, default=None)
    if path is None:
        pytest.skip(f"needs {name}; see benchmarks/planning/run.sh")
    return path


@pytest.fixture(scope="session")
def ompl_peer(request: pytest.FixtureRequest) -> Path:
    return _path_option(request, "--ompl")


@pytest.fixture(scope="session")
def ur5_problems(request: pytest.FixtureRequest, results: Results) -> list[problems.Problem]:
    folder = _path_option(request, "--motionbenchmaker")
    held_out = range(0, results.size.ur5_per_scene + 1, 2)
    everything = [each for each in problems.motion_bench_maker(folder) if each.number in held_out]
    valid = [problem for problem in everything if problem.valid]
    results.invalid_ur5 = len(everything) - len(valid)
    return valid


@pytest.fixture(scope="session")
def results(request: pytest.FixtureRequest) -> Results:
    size = QUICK if request.config.getoption("--quick", default=False) else FULL
    return request.config.stash.setdefault(RESULTS, Results(size))


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(
    terminalreporter: pytest.TerminalReporter, exitstatus: int, config: pytest.Config
) -> None:
    if not config.getoption("--publish", default=False) or RESULTS not in config.stash:
        return
    if exitstatus != pytest.ExitCode.OK or terminalreporter.stats.get("deselected"):
        terminalreporter.line("No results were written: that takes a whole run that passes.")
        return
    results = config.stash[RESULTS]
    root = config.rootpath if results.size == FULL else config.rootpath / "build/planning-quick"
    report.publish(results, root)
    terminalreporter.section("targets" if results.size == FULL else "targets, from too few runs")
    for line in report.verdicts(results):
        terminalreporter.line(line)
    terminalreporter.line(f"Tables: {root / 'benchmarks/results/planning.md'}")
