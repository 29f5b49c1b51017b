"""What every component of a kind must do, as pytest suites that its author can run."""

from planrl.extras import require

require("pytest", extra="contracts")

import pytest  # noqa: E402

pytest.register_assert_rewrite("planrl.contracts.suites")

from planrl.contracts.choosing import SUITES, contract  # noqa: E402

__all__ = ["SUITES", "contract"]
