"""The pretrained models that the built-in instruments load."""

import pkgutil
import re
from importlib import import_module

from editharness import instruments


def hub_models() -> list[str]:
    """Each is named by a constant of the module that loads it, such as `DINO`."""
    modules = pkgutil.walk_packages(instruments.__path__, f"{instruments.__name__}.")
    return sorted(
        {
            value
            for module in modules
            for name, value in vars(import_module(module.name)).items()
            if name.isupper() and isinstance(value, str) and re.fullmatch(r"[\w-]+/[\w.-]+", value)
        }
    )
