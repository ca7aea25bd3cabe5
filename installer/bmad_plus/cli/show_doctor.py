"""What `cli/show_plan.py` and `install` still import from here."""

from bmad_plus.install.doctor import MCP_REMEDY as MCP_REMEDY
from bmad_plus.install.doctor import PATH_REMEDY as PATH_REMEDY
from bmad_plus.install.doctor import Diagnosis


def worded(diagnosis: Diagnosis) -> Diagnosis:
    return diagnosis
