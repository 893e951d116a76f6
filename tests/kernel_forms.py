"""Choose the form in which kernels run, whatever the cache holds."""

import math
from contextlib import contextmanager

import pytest

from padicfit import compiled


@contextmanager
def kernels(form):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(compiled.Kernel, "plain_seconds", math.inf if form == "plain" else 0)
        patch.setattr(compiled.Kernel, "_is_cached", property(lambda self: False))
        patch.setattr(compiled, "PLAIN_WORK", math.inf)
        yield
