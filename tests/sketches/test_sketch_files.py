import re

import pytest

from planrl.errors import InputError
from planrl.sketches.files import Point, Sketch, read_sketches, sketch_files, write_sketches

TEXT = """format: 1
task: push
sketches:
- layout: 7
  camera: image
  size: [200, 100]
  way:
  - {at: [10.0, 20.5]}
  - {at: [30.0, 40.0], second: [5.0, 6.0], mark: grasp, turn: -45.0}
"""
WAY = [Point(at=(10, 20.5)), Point(at=(30, 40), second=(5, 6), mark="grasp", turn=-45)]
SKETCH = Sketch(layout=7, camera="image", size=(200, 100), way=WAY)


def test_a_file_has_a_line_for_each_point(tmp_path):
    write_sketches(tmp_path / "a.yaml", "push", [SKETCH])
    assert (tmp_path / "a.yaml").read_text() == TEXT


@pytest.mark.parametrize(
    "text",
    [TEXT, "\ufeff" + TEXT.replace("\n", "\r\n"), TEXT.replace("grasp", "Grasp"), TEXT[10:]],
    ids=["clean", "from Windows", "capital", "no format"],
)
def test_it_is_read_as_people_save_it(tmp_path, text):
    (tmp_path / "a.yaml").write_bytes(text.encode())
    assert read_sketches(tmp_path / "a.yaml", "push") == [SKETCH]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("10.0, 20.5", "10, 120", "sketch 1: point 1, at [10, 120], is off the picture of 200 by"),
        ("5.0, 6.0", "-3, 6", "point 2, at [-3, 6], is off the picture"),
        ("10.0, 20.5", "10", "sketch 1, point 1: at should be two numbers"),
        ("10.0, 20.5", "nan, 1", "point 1: bad value 'nan' for at"),
        ("grasp", "grab", "point 2: bad value 'grab' for mark: it should be 'grasp', 'release'"),
        ("turn", "tunr", "point 2: unknown key 'tunr'"),
        ("  camera: image\n", "", "sketch 1: camera is missing"),
        ("format: 1", "format: 2", "has format 2; this planrl reads format 1"),
        ("task: push", "task: reach", "holds sketches of 'reach', and the task is 'push'"),
        ("sketches:", "steps:", "is no sketch file"),
        ("  way:\n", "  way:\n" + "  - {at: [1, 1]}\n" * 500, "at most 500"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_is_named_with_its_place(tmp_path, old, new, message):
    (tmp_path / "a.yaml").write_text(TEXT.replace(old, new))
    with pytest.raises(InputError, match=re.escape(message)):
        read_sketches(tmp_path / "a.yaml", "push")


def test_a_folders_other_yaml_is_no_sketch(tmp_path):
    for name in ("10.sketch.yaml", "9.SKETCH.YAML", "recipe.yaml", ".1.sketch.yaml"):
        (tmp_path / name).touch()
    assert [each.name for each in sketch_files(tmp_path)] == ["9.SKETCH.YAML", "10.sketch.yaml"]
