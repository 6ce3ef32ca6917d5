"""Pretrained models, from a folder or the Hugging Face hub. What is on disk is used without the network."""

import hashlib
import threading
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

from editharness.errors import BadInput

# Weights come only as safetensors, since the other formats are pickles.
_SETTINGS, _WEIGHTS = ["*.json", "*.txt", "*.jinja", "*.model"], ["*.safetensors"]
_UNWANTED = ["*/*", "consolidated*"]
# Loading changes torch's default number type for a moment, so two loads must not overlap.
_LOADING = threading.Lock()


def folder_of(name: str, *, weights: bool = False) -> Path:
    """Where a model's files are. They are downloaded only when some are missing."""
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    if Path(name).is_dir():
        if not Path(name, "config.json").is_file():
            raise BadInput(f"{name} is not a model folder: it has no config.json")
        return Path(name)
    wanted: dict[str, Any] = {"allow_patterns": _SETTINGS + _WEIGHTS * weights, "ignore_patterns": _UNWANTED}
    with suppress(OSError, ValueError):
        folder = Path(snapshot_download(name, local_files_only=True, **wanted))
        # The hub cannot tell whether a download by another program is whole.
        if all(any(folder.glob(needed)) for needed in ["config.json", "*r_config.json", *_WEIGHTS * weights]):
            return folder
    try:
        with nullcontext() if weights else disable_progress_bars():
            folder = Path(snapshot_download(name, **wanted))
    except (OSError, ValueError) as error:
        raise BadInput(
            f"unknown model {name!r}: it is not a folder, and the Hugging Face hub did not serve it "
            f"({_first_line(error)})"
        ) from error
    if not (folder / "config.json").is_file():
        raise BadInput(f"{name} is not a transformers model: it has no config.json")
    return folder


def revision_of(name: str) -> str:
    """The hub's commit, or for a folder a hash that changes when any of its files does."""
    folder = folder_of(name)
    if not Path(name).is_dir():
        return folder.name
    files = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in sorted(folder.glob("*.*"))]
    return hashlib.sha256(repr(files).encode()).hexdigest()


def load_pretrained(kind: Any, name: str, **options: Any) -> Any:
    """`kind.from_pretrained`, quietly."""
    from transformers.utils import logging

    with _LOADING:
        folder = folder_of(name, weights=True)
        verbosity = logging.get_verbosity()
        logging.set_verbosity_error()
        usual = logging.set_tqdm_hook(
            lambda bar, given, settings: bar(*given, **settings | {"disable": True})
        )
        try:
            return kind.from_pretrained(folder, trust_remote_code=False, **options)
        except ImportError as error:
            raise BadInput(
                f'{name} needs more packages: pip install ".[gpu]" ({_first_line(error)})'
            ) from error
        except (OSError, ValueError) as error:
            raise BadInput(f"cannot load the model {name}: {_first_line(error)}") from error
        finally:
            logging.set_tqdm_hook(usual)
            logging.set_verbosity(verbosity)


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:200]
