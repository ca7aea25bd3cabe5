"""The one Jinja extension that a pack is rendered with. It takes away what could read this machine."""

from jinja2 import Environment
from jinja2.ext import Extension
from jinja2.filters import FILTERS

# Copier's other filters list folders, read the environment, or give another result each time.
_PURE_FILTERS = """
    ans_groupby b64decode b64encode basename bool checksum combine comment dirname flatten from_json
    from_yaml from_yaml_all hash mandatory md5 quote regex_escape regex_findall regex_replace regex_search
    sha1 splitext strftime ternary to_datetime to_json to_nice_json to_nice_yaml to_uuid to_yaml type_debug
""".split()


class PureFiltersOnly(Extension):
    def __init__(self, environment: Environment) -> None:
        super().__init__(environment)
        for name in environment.filters.keys() - {*FILTERS, *_PURE_FILTERS}:
            del environment.filters[name]
