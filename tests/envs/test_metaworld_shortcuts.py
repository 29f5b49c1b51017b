"""What the scene computes in its own way, against MetaWorld's."""

import numpy as np
from metaworld.sawyer_xyz_env import SawyerXYZEnv

from planrl.envs.metaworld.scene import make_scene
from planrl.envs.metaworld.tasks import TASKS


def test_the_pads_touch_the_object_when_metaworld_says_so():
    scene, answers = make_scene(TASKS["stick-push"]), []
    scene.start_episode(np.random.default_rng(0), random_start=False)
    while len(answers) < 100 and not scene.advance(scene.expert_action()):
        answers.append(scene.touching_main_object)
        assert answers[-1] == SawyerXYZEnv.touching_object(scene, scene._get_id_main_object())
    assert set(answers) == {False, True}
