"""The optional libraries, and the settings that they must start with."""

import os
from importlib.util import find_spec

from bmad_plus.base.errors import BmadError

_LIBRARIES = ("numpy", "onnxruntime", "tokenizers", "huggingface_hub")


def require() -> None:
    """Call it before importing any of them."""
    if not all(map(find_spec, _LIBRARIES)):
        raise BmadError(
            "Recall by meaning needs the `semantic` extra. From the tool's source folder, run "
            "`pip install '.[semantic]'`, or `pipx install --force '.[semantic]'`."
        )
    # Both report their use to their makers unless they are told otherwise before they load.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    # Starting numpy's threads takes longer than all the sums that a search asks of it.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
