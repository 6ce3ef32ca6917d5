"""Images, tasks and demos, and the readers of the files that hold them."""

from editharness.data.images import ImageLike, Picture
from editharness.data.readers import BadRow, read_demos, read_tasks, stream_tasks
from editharness.data.tasks import Demo, Edit, Task, check_images, source_groups

__all__ = [
    "BadRow",
    "Demo",
    "Edit",
    "ImageLike",
    "Picture",
    "Task",
    "check_images",
    "read_demos",
    "read_tasks",
    "source_groups",
    "stream_tasks",
]
