"""`files:`, a model that is a folder, where a person or a coding agent answers the requests."""

from editharness.models.folder.model import FolderModel

__all__ = ["FolderModel"]
