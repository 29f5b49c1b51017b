import sys

import pytest

from planrl.errors import InputError
from planrl.hardware.prompts import Operator


@pytest.mark.parametrize(("answer", "armed"), [("arm\n", True), ("y\n", False), ("\x04", False)])
def test_only_the_word_typed_after_the_question_arms(answer, armed, keyboard, monkeypatch):
    keyboard("arm\n")

    class Screen:
        def write(self, text):
            if "Type 'arm'" in text:
                keyboard(answer)

        def flush(self):
            pass

    monkeypatch.setattr(sys, "stderr", Screen())
    assert Operator().arms("the robot") == armed


def test_the_end_of_the_input_confirms_nothing(answers):
    answers("")
    with pytest.raises(InputError, match="the input ended"):
        Operator().confirm("Stand clear")
