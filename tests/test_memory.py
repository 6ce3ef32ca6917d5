import mmap

import numpy as np
import psutil
import pytest

from editharness import memory


@pytest.mark.skipif(not memory._GLIBC, reason="only Linux gives pages back")
def test_a_mapped_file_is_given_back_and_other_memory_is_left_alone(tmp_path):
    size = 64 * 2**20
    own = np.ones(size, np.uint8)
    own.tofile(tmp_path / "weights")
    with (tmp_path / "weights").open("rb") as file:
        mapped = np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY), np.uint8)
    assert mapped.all()
    before = psutil.Process().memory_info().rss
    for array in (mapped, own):
        memory.MappedFiles().release(array.ctypes.data, size)
    assert before - psutil.Process().memory_info().rss > size / 2
    assert mapped.all()
    assert own.all()
