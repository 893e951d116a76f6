"""Choose the form in which kernels run, whatever the cache holds."""

import math
from contextlib import contextmanager

import pytest

from padicfit import compiled


@contextmanager
def kernels(form):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(compiled.Kernel, "_is_compiled", property(lambda self: False, lambda self, value: None))
        patch.setattr(compiled, "PLAIN_WORK", math.inf if form == "plain" else -1)
        patch.setattr(compiled, "PLAIN_SECONDS", math.inf)
        yield
