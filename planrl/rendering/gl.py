"""One OpenGL context for the whole process, with or without a display."""

import atexit
import contextlib
import ctypes.util
import importlib
import importlib.util
import os
import sys
from functools import cache
from pathlib import Path
from typing import Any

from planrl.errors import InputError


@cache
def shared_context() -> Any:
    """Return the process's `mujoco.GLContext`.

    All renderers share it. With a context each, the garbage collector could free one renderer in
    the middle of another's frame, and take the current context with it.
    """
    opengl = sys.modules.get("OpenGL.platform")
    if importlib.util.find_spec("triton") and not (opengl and opengl.GetCurrentContext()):
        # Loading Triton after Mesa has made a context crashes, and any optimizer would load it.
        # If another library has made one already, it is too late.
        importlib.import_module("triton")
    # Mesa's worker threads cost more than they save on frames this small.
    os.environ.setdefault("LP_NUM_THREADS", "0")
    # A fork lacks the thread that writes this cache, and would wait for it at the first new shader.
    os.environ.setdefault("MESA_SHADER_CACHE_DISABLE", "true")
    backend = _backend()
    try:
        context = importlib.import_module(f"mujoco.{backend}").GLContext(1, 1)
        context.make_current()
    except Exception as error:  # PyOpenGL reports a missing library in many ways.
        raise InputError(
            f"cannot render with {backend} ({type(error).__name__}): leave MUJOCO_GL unset, and on "
            "Debian or Ubuntu run `sudo apt-get install libosmesa6`"
        ) from error
    atexit.register(_release, context)
    return context


def _release(context: Any) -> None:
    context.free()
    context.free = lambda: None  # Its finaliser would call this again, after OpenGL is unloaded.


def survives_forking() -> bool:
    """Whether a forked process can go on rendering: only Mesa can, and without its threads."""
    threads = Path("/proc/self/task").glob("*/comm")
    plain_mesa = sys.platform == "linux" and _backend() == "osmesa"
    return plain_mesa and not any(map(_is_mesas, threads))


def _is_mesas(thread: Path) -> bool:
    with contextlib.suppress(OSError):  # The thread has ended meanwhile.
        name = thread.read_bytes()
        return name.startswith(b"llvmpipe") or b":disk$" in name
    return False


def _backend() -> str:
    chosen = os.environ.get("MUJOCO_GL") or os.environ.get("PYOPENGL_PLATFORM")
    if chosen in ("egl", "osmesa"):
        return chosen
    if chosen or sys.platform != "linux":
        return "rendering.classic.gl_context"  # MuJoCo's own choice.
    return "osmesa" if ctypes.util.find_library("OSMesa") else "egl"
