"""rocprofd_kind_t, of include/rocprofd/records.h."""

import enum


class Kind(enum.IntEnum):
    KERNEL_DISPATCH = 1
    HSA_CALL = 2
    HIP_CALL = 3
    MEMORY_COPY = 4
    MEMORY_ALLOCATION = 5
    MARKER = 6
    PC_SAMPLE = 7
    SHADER_DATA = 9
    RCCL_CALL = 10
    COLLECTIVE = 11
    SCRATCH_MEMORY = 12
    DRIVER_EVENT = 13
    DISPATCH_COUNTS = 15
    DEVICE_COUNTS = 16
    QUEUE = 32
    CODE_OBJECT = 33
    KERNEL_SYMBOL = 34
    NAME = 35
    PAUSE = 40

    @property
    def bit(self) -> int:
        return 1 << self
