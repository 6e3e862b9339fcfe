"""Training the classifier. Importing this package fails with a `PulseError` without the `train` extra."""

import os
from importlib.util import find_spec

from weibo_pulse.core.errors import missing_extra

if not all(map(find_spec, ["fasttext", "keras", "onnx", "sklearn", "tensorflow"])):
    raise missing_extra("Training", "train")

os.environ["KERAS_BACKEND"] = "tensorflow"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # it rounds differently from run to run, and says so
