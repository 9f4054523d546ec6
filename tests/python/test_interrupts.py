"""Long calls leave the interpreter free, and stop at Ctrl-C."""

import signal
import threading

import numpy as np
import pytest
from gpuml import ensemble, svm


@pytest.mark.parametrize(
    "endless", [svm.SVC(C=1e9, gamma=0.1), ensemble.ExtraTreesClassifier(10**5, max_depth=9)]
)
def test_ctrl_c_from_another_thread_cancels_a_fit(endless):
    random = np.random.default_rng(1)
    x, y = random.normal(size=(200_000, 5)), random.integers(0, 2, 200_000)
    threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        endless.fit(x, y)
    assert not hasattr(endless, "classes_")
    assert svm.SVC().fit([[0], [1]], [5, 7]).predict([[1]]) == 7
