"""A kernel whose name is 64 KiB of all that could harm a terminal or a parser."""

from pathlib import Path

from support import code_objects
from support.process import Process
from support.product import Product
from support.runtime import DEFAULT

_BYTES = 64 * 1024
_NAME = b'k\x1b[2J\x1b]0;owned\x07"a",<b>\xff\xc2\x9b\r\n{}%n'.ljust(_BYTES, b"x")


class HostileKernel:
    # The name as the daemon serves it, and its beginning as a terminal must show it.
    as_served = _NAME[:4096].replace(b"\xff", b"?").decode()
    as_shown = r'k\x1b[2J\x1b]0;owned\x07"a",<b>?'

    def __init__(self, directory: Path) -> None:
        stand_in = "N" * _BYTES
        self._code = code_objects.assemble([code_objects.Kernel(stand_in)], directory / "k.hsaco")
        self._code.write_bytes(self._code.read_bytes().replace(stand_in.encode(), _NAME))
        self.name_file = directory / "name"
        self.name_file.write_bytes(_NAME)

    def start(self, product: Product, kernel_time: str) -> Process:
        """Starts an hsa_stall that has loaded the kernel."""
        program = DEFAULT.program("hsa_stall")
        return product.interactive(program, [kernel_time], {"ROCPROFD_TEST_KERNELS": self._code})


def assert_is_text(output: str, width: int) -> None:
    for line in output.split("\n"):
        assert line.isprintable() and "\ufffd" not in line and len(line) <= width, repr(line)
