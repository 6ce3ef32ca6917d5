"""Images, tasks and demos, and the readers of the files that hold them."""

from editharness.data.columns import ColumnsLike
from editharness.data.images import ImageLike, Picture
from editharness.data.locating import Data, DataLike, locate
from editharness.data.readers import BadRow, describe, read_demos, read_tasks, stream_tasks
from editharness.data.tasks import Demo, Edit, Task, check_images, source_groups
from editharness.data.votes import Agreement, agreement

__all__ = [
    "Agreement",
    "BadRow",
    "ColumnsLike",
    "Data",
    "DataLike",
    "Demo",
    "Edit",
    "ImageLike",
    "Picture",
    "Task",
    "agreement",
    "check_images",
    "describe",
    "locate",
    "read_demos",
    "read_tasks",
    "source_groups",
    "stream_tasks",
]
