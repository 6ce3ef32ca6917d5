"""Pretrained models, from a folder or the Hugging Face hub. What is on disk is used without the network."""

import hashlib
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from editharness.errors import BadInput

# Loading changes torch's default number type for a moment, so two loads must not overlap.
_LOADING = threading.RLock()


def find_config(name: str) -> Path:
    """A model's `config.json`, without its weights."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if Path(name).is_dir():
        if not Path(name, "config.json").is_file():
            raise BadInput(f"{name} is not a model folder: it has no config.json")
        return Path(name, "config.json")
    try:
        known = try_to_load_from_cache(name, "config.json")
        return Path(known if isinstance(known, str) else hf_hub_download(name, "config.json"))
    except (OSError, ValueError) as error:
        raise BadInput(
            f"unknown model {name!r}: it is not a folder, and the Hugging Face hub did not serve it "
            f"({_first_line(error)})"
        ) from error


def revision_of(name: str) -> str:
    """The hub's commit, or for a folder a hash that changes when any of its files does."""
    folder = find_config(name).parent
    if not Path(name).is_dir():
        return folder.name
    files = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in sorted(folder.glob("*.*"))]
    return hashlib.sha256(repr(files).encode()).hexdigest()


def load_pretrained(kind: Any, name: str, **options: Any) -> Any:
    """`kind.from_pretrained`, quietly, downloading only when the files are not all here."""
    from transformers.utils import logging

    logging.set_verbosity_error()
    with _LOADING:
        logging.disable_progress_bar()
        with suppress(OSError, ValueError, TypeError):
            return kind.from_pretrained(name, local_files_only=True, trust_remote_code=False, **options)
        logging.enable_progress_bar()
        try:
            return kind.from_pretrained(name, trust_remote_code=False, **options)
        except ImportError as error:
            raise BadInput(
                f'{name} needs more packages: pip install ".[gpu]" ({_first_line(error)})'
            ) from error
        except (OSError, ValueError) as error:
            raise BadInput(f"cannot load the model {name}: {_first_line(error)}") from error


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:200]
