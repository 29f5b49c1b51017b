"""`planrl teach` and `planrl watch`."""

import argparse
import shlex
import sys
from contextlib import closing, suppress
from typing import Any

from planrl.commands.parsing import add_command, add_recipe, read_recipe, whole
from planrl.extras import require
from planrl.files import user_path
from planrl.runs.folder import RunFolder


def add_commands(commands: Any) -> None:
    teach = add_command(commands, "teach", _teach, "drive the arm or sketch the task, in a browser")
    add_recipe(teach, "as for train")
    teach.add_argument("--out", required=True, metavar="DIR", help="a folder to add episodes to")
    teach.add_argument(
        "--mark-success",
        action="store_true",
        help="for a task with no test: you say when it is done",
    )
    watch = add_command(commands, "watch", _watch, "show a run in a browser, live or finished")
    watch.add_argument("folder", metavar="DIR", help="the run's folder")
    for command, port in ((teach, 8765), (watch, 8766)):
        command.add_argument(
            "--port",
            type=whole(0, 65_535),
            default=port,
            help=f"0 for any free one (default: {port})",
        )


def _teach(arguments: argparse.Namespace) -> None:
    require("aiohttp", extra="browser")
    from planrl.browser.server import Server

    with Server("teach.html", arguments.port, exclusive=True) as server:
        words = [word for word in arguments.words if not word.startswith("demos=")]
        recipe, folder = read_recipe(words), user_path(arguments.out).absolute()
        command = shlex.join(["planrl", "train", *words, f"demos={folder}"])
        from planrl.browser.teaching import Desk
        from planrl.training.builder import build_env
        from planrl.training.env_check import check_env

        with closing(build_env(recipe)) as env:
            check_env(env, recipe)
            desk = Desk(server, recipe, env, folder, command, marks_success=arguments.mark_success)
            try:
                _announce(server.url)
                with suppress(KeyboardInterrupt):
                    desk.serve()
            finally:
                if count := len(desk.kept.entries):
                    print(f"\n{count} kept in {folder}. To train:", file=sys.stderr)
                    print(command)


def _watch(arguments: argparse.Namespace) -> None:
    run = RunFolder(arguments.folder)
    run.check_started()
    require("aiohttp", extra="browser")
    from planrl.browser.server import Server

    with Server("watch.html", arguments.port, exclusive=False) as server:
        from planrl.browser.watching import Watcher

        watcher = Watcher(server, run)
        _announce(server.url)
        with suppress(KeyboardInterrupt):
            watcher.serve()


def _announce(url: str) -> None:
    print("Open this in a browser, and press Ctrl-C here when you are done:", file=sys.stderr)
    print(url, flush=True)
