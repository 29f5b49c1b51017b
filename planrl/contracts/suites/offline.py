"""The suites of what gathers frames, labels them and learns from them."""

import numpy as np

from planrl.abilities import Discovering, is_privileged
from planrl.contracts.bench import FRAMES, Bench, Suite
from planrl.contracts.suites.checks import answers, check_annotations, varies
from planrl.data.episode import join
from planrl.data.labels import FrameSource, Labeller
from planrl.observations import hand_position
from planrl.perception import Perception, PointTracker
from planrl.perception.perceiver import Perceiver


class FrameSourceSuite(Suite):
    def test_it_gives_its_count_and_depends_on_the_seeds_alone(self, bench: Bench) -> None:
        source = bench.build("frames")
        assert isinstance(source, FrameSource)

        def gather(seeds: range) -> dict[str, np.ndarray]:
            gathered = list(source.gather(bench.env, seeds))
            assert sum(steps for _, steps in gathered) >= source.count
            return join([episode.observations for episode, _ in gathered])

        first, other, again = gather(range(99)), gather(range(50, 99)), gather(range(99))
        assert set(first) == set(bench.env.observation_space)
        assert all(len(column) >= source.count for column in first.values())
        rows = zip(*first.values(), strict=True)
        distinct = {b"".join(entry.tobytes() for entry in row) for row in rows}
        assert len(distinct) > source.count // 2, "most of its frames are copies"
        np.testing.assert_equal(first, again)
        assert not all(np.array_equal(first[key], other[key]) for key in first)


class LabellerSuite(Suite):
    def test_its_labels_line_up_with_its_frames(self, bench: Bench) -> None:
        labeller = bench.build("labeller")
        assert isinstance(labeller, Labeller)
        frames = labeller.label(bench.scene.episodes)
        count = len(frames)
        assert {len(column) for column in frames.observations.values()} == {count}
        assert frames.episodes.shape == (count,)
        assert (np.diff(frames.episodes) >= 0).all()
        assert (frames.modes.dtype, set(frames.modes)) == (bool, {False, True})
        assert (frames.waypoints.shape, frames.waypoints.dtype) == ((count, 3), np.float32)
        assert np.isfinite(frames.waypoints).all()
        assert (frames.points.shape, frames.points.dtype) == (
            (count, labeller.points, 3),
            np.float32,
        )
        for camera, pixels in frames.pixels.items():
            assert camera in frames.observations
            assert pixels.shape == (count, labeller.points, 2)

    def test_its_labels_follow_the_scene(self, bench: Bench) -> None:
        frames = bench.scene.frames
        assert varies(frames.waypoints), "its waypoints ignore the frames"
        assert not frames.points.size or varies(frames.points), "its points ignore the frames"
        # The hand may carry the object away from the waypoint, so either one may be the nearer.
        places = np.concatenate([frames.waypoints[:, None], frames.points[:, :1]], axis=1)
        gaps = np.linalg.norm(places - hand_position(frames.observations)[:, None], axis=2)
        nearer = np.nanmean(gaps[frames.modes], axis=0) < np.nanmean(gaps[~frames.modes], axis=0)
        assert nearer.any(), "in interaction the hand is no nearer the waypoint or the object"


class PerceptionSuite(Suite):
    def test_it_adds_what_it_declares_and_forgets_on_reset(self, bench: Bench) -> None:
        perception, walk = bench.trained("perception"), bench.scene.walk[:3]
        assert isinstance(perception, Perception)
        observation, info = walk[0]
        given = [*observation, *(info["truth"] if is_privileged(perception) else ())]
        for annotated in answers(perception, "annotate", walk):
            check_annotations(perception, annotated, given)
        if isinstance(perception, Discovering):
            assert 0 < len(perception.names) <= len(annotated["objects"])
        elif "objects" in annotated:
            assert annotated["objects"].shape == (len(bench.embodiment.objects), 7)
        if "points" in perception.annotation_shapes:
            assert isinstance(perception, PointTracker)
            assert annotated["points"].shape == (perception.points, 3)
            # ModeNet and NavNet pass it frames that it may already have seen.
            np.testing.assert_equal(perception.annotate(annotated), annotated)

    def test_what_it_adds_follows_the_frames(self, bench: Bench) -> None:
        perception = bench.trained("perception")
        if isinstance(perception, PointTracker) and bench.recipe.nodes["labeller"]:
            frames = bench.scene.frames
            assert perception.locate(frames).shape == frames.points.shape
            assert varies(perception.locate(frames)), "locate() ignores the frames"
            episodes = bench.scene.episodes
        else:
            episodes = bench.scene.demonstrations
        perceiver, found = Perceiver([perception]), []
        shown = [pair for episode in episodes for pair in episode.frames_with_truth()]
        for observation, truth in shown[:: max(1, len(shown) // FRAMES)]:
            perceiver.reset()
            annotated = perceiver(observation, truth)
            found.append(np.concatenate([annotated[k].flat for k in perceiver.annotation_shapes]))
        assert varies(found), "annotate() ignores the frames"
