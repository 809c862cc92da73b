"""Settings for the processes that are hoverbench's own: a command and its workers."""

import atexit
import gc
import os


def tune_for_short_life() -> None:
    """Call it before NumPy is imported."""
    # Importing MLflow, Numba or torch makes a million objects, which by default are revisited many times.
    gc.set_threshold(5_000, 100, 20)
    atexit.register(gc.freeze)  # or the last collections would take half a second
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads would spin on the workers' cores
