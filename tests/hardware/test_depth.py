"""Depth through pyrealsense2, and the rehearsal of `profile=objects`."""

import json
import threading
import time
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

import planrl
from hardware.rehearsal import judge, needs_the_extra
from planrl import cli
from planrl.datasets.episode_files import read_episodes
from planrl.envs.ur3e.env import UR3eEnv
from planrl.envs.ur3e.tasks import Lift
from planrl.hardware.drivers.camera import Camera, realsense
from planrl.hardware.faults import Fault

pytestmark = needs_the_extra


def add_stream(rs, device, kind, form, pixels, focal, centre):
    """Return its profile, and a function that sends `pixels` as a frame with a given number."""
    stream, lens = rs.video_stream(), rs.intrinsics()
    stream.width, stream.height = lens.width, lens.height = 640, 480
    lens.fx, lens.fy, (lens.ppx, lens.ppy) = focal, focal, centre
    stream.type, stream.fmt, stream.bpp, stream.fps = kind, form, pixels.strides[1], 30
    stream.uid, stream.intrinsics = int(kind), lens
    sensor = device.add_sensor(str(kind))
    profile = sensor.add_video_stream(stream, True).as_video_stream_profile()
    if kind == rs.stream.depth:
        sensor.add_read_only_option(rs.option.depth_units, 0.00025)

    def send(number):
        frame = rs.software_video_frame()
        frame.frame_number, frame.timestamp, frame.depth_units = number, 33.0 * number, 0.00025
        frame.pixels, frame.profile = pixels, profile
        frame.stride, frame.bpp = pixels.strides[:2]
        sensor.on_video_frame(frame)

    return profile, send


def test_depth_is_aligned_to_colour_and_both_to_the_ideal_camera():
    # A red card, 40 cm ahead, spans x from 2 to 8 cm and y from -4 to 0 cm of the colour lens. The
    # depth lens is wider and 3 cm to its right, and there the card spans x from -1 to 5 cm.
    colour, depth = np.full((480, 640, 3), 90, np.uint8), np.full((480, 640), 4000, np.uint16)
    colour[190:250, 340:430] = 255, 0, 0
    depth[200:240, 310:370] = 1600
    rs = realsense()
    (device := rs.software_device()).register_info(rs.camera_info.serial_number, "7")
    left, send_colour = add_stream(
        rs, device, rs.stream.color, rs.format.rgb8, colour, 600, (309.5, 249.5)
    )
    right, send_depth = add_stream(
        rs, device, rs.stream.depth, rs.format.z16, depth, 400, (319.5, 239.5)
    )
    apart = rs.extrinsics()
    apart.rotation, apart.translation = [1, 0, 0, 0, 1, 0, 0, 0, 1], [0.03, 0, 0]
    right.register_extrinsics_to(left, apart)
    done = threading.Event()

    def feed():
        number = 0
        while not done.wait(0.03):
            send_depth(number := number + 1)
            send_colour(number)

    with closing(Camera("test", "7", 3, device, depth=True)) as camera:
        (feeder := threading.Thread(target=feed)).start()
        try:
            ideal = 200, 200, 99.5, 99.5
            _, (seen, metres) = camera.picture_with_depth(time.monotonic(), ideal, 200)
        finally:
            done.set()
            feeder.join()
    card = np.zeros((200, 200), bool)
    card[80:100, 110:140] = True
    assert ((seen[..., 0] == 255) == card).all()
    assert metres[card] == pytest.approx(0.4) and metres.dtype == np.float32
    assert ((metres > 0) & (metres < 0.5)).sum() < 1.15 * card.sum()
    assert metres[150, 50] == pytest.approx(1.0)
    assert not seen[:15].any() and not metres[:15].any(), "the lens does not see so far up"


def test_frozen_depth_stops_the_arm(emulated, answers, tmp_path):
    cell = emulated.variant(tmp_path, {"limits": "{silence: 1}"})
    with closing(UR3eEnv("lift", cell=cell, depth=True)) as env:
        env.rig.read()
        emulated.ask(inject="frozen-depth")
        with pytest.raises(Fault, match="the environment camera is frozen"):
            for _ in range(50):
                env.rig.read()
    assert emulated.await_standstill() == "the client"


def test_check_record_train_and_deploy_with_depth(emulated, answers, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    cell = emulated.variant(tmp_path, {"cameras": "{environment: '100000000002'}"})

    def run(*words):
        answers()
        assert cli.main(words) == 0, capsys.readouterr().err
        return capsys.readouterr().out

    assert "54° by 42°" in run("robot", "check", cell, "--depth", "--pictures", "seen")
    assert Image.open("seen/environment_depth.png").size == (960, 480)

    # Far apart and well turned, so that two demonstrations are enough.
    places = iter([(-0.38, 0.06, 0.6), (-0.3, -0.07, -0.5), (-0.35, -0.02, 2.2), (-0.33, 0.05, 1)])
    layout = Lift.layout
    monkeypatch.setattr(
        Lift, "layout", lambda *a, **k: layout(*a, **k)._replace(object=next(places), seed=1)
    )
    monkeypatch.setattr(Lift, "settings", {"objects": {}})
    run(
        "robot",
        "record",
        cell,
        "--task",
        "lift",
        "--out",
        "demos",
        "--episodes",
        "2",
        "profile=objects",
    )
    for episode, yaw in zip(read_episodes(tmp_path / "demos"), (0.6, -0.5), strict=True):
        assert not any(key.endswith("_pose") for key in episode.observations)
        assert episode.actions[:, 5].sum() / 12 == pytest.approx(yaw, abs=0.15)

    recipe = "task=lift", f"env.cell={cell}", "demos=demos", "evaluation.episodes=1"
    run("train", "replay", *recipe, "--out", "run")
    assert json.loads((tmp_path / "run/summary.json").read_text())["success"]["objects"] == 1
    assert emulated.ask()["object"][2] > 0.03, "the block was not lifted"

    run("export", "run")
    answers()
    with closing(UR3eEnv("lift", cell=cell, size=224, depth=True, turns=True)) as env:
        policy = planrl.load_export("run/export", env.planning_space)
        (observation, _), ended = env.reset(), False
        while not ended:
            observation, reward, *ends, _ = env.step(policy(observation))
            ended = any(ends)
    assert reward == 1 and emulated.ask()["object"][2] > 0.03
    judge(emulated.received(), emulated.cell)
