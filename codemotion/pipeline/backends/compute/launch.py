"""One launch of a kernel, ready to be enqueued through OpenCL or WebGPU."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from codemotion.pipeline.backends.compute.syntax import KernelSignature


class Launch(NamedTuple):
    source: str
    signature: KernelSignature
    numbers: NDArray[np.int32]  # the first is the count of groups

    @property
    def groups(self) -> int:
        return int(self.numbers[0])


def pack_numbers(
    named: Mapping[str, int], parameters: Sequence[float], *tables: NDArray[np.int32]
) -> NDArray[np.int32]:
    bits = np.array(parameters, np.float32).view(np.int32)
    return np.concatenate([np.array(list(named.values()), np.int32), bits, *tables])
