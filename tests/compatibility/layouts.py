"""The layouts, constants and prototypes of include/, as the compiler sees them.

Each is a line that stays true when something is only added.
"""

import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from elftools.elf.elffile import ELFFile

Die = Any

_QUALIFIERS = {"DW_TAG_typedef", "DW_TAG_const_type", "DW_TAG_volatile_type"}
_STRUCTS = {"DW_TAG_structure_type", "DW_TAG_class_type"}


def _value(die: Die, attribute: str, default: Any = None) -> Any:
    found = die.attributes.get(f"DW_AT_{attribute}")
    return default if found is None else found.value


def _name(die: Die) -> str:
    return str(_value(die, "name", b"").decode())


def _type(die: Die) -> Die:
    """Returns an entry's type without typedefs and qualifiers, or None for void."""
    if "DW_AT_type" not in die.attributes:
        return None
    target = die.get_DIE_from_attribute("DW_AT_type")
    return _type(target) if target.tag in _QUALIFIERS else target


def _children(die: Die, tag: str) -> list[Die]:
    return [child for child in die.iter_children() if child.tag == f"DW_TAG_{tag}"]


def _length(array: Die) -> int:
    return int(_value(_children(array, "subrange_type")[0], "upper_bound")) + 1


def _size(kind: Die) -> int:
    if kind.tag == "DW_TAG_array_type":
        return _length(kind) * _size(_type(kind))
    return int(_value(kind, "byte_size"))


def _spelt(kind: Die) -> str:
    if kind is None:
        return "void"
    if kind.tag == "DW_TAG_pointer_type":
        return _spelt(_type(kind)) + "*"
    if kind.tag == "DW_TAG_subroutine_type":
        parameters = (_spelt(_type(each)) for each in _children(kind, "formal_parameter"))
        return f"{_spelt(_type(kind))}({', '.join(parameters)})"
    return _name(kind)


def _fields(path: str, kind: Die, offset: int) -> Iterator[str]:
    if kind.tag == "DW_TAG_array_type":
        yield f"{path} has {_length(kind)} elements of {_size(_type(kind))} bytes"
        yield from _fields(f"{path}[0]", _type(kind), offset)
    elif kind.tag in _STRUCTS and not _name(kind).startswith("atomic<"):
        for member in _children(kind, "member"):
            at = _value(member, "data_member_location")
            if at is not None and not _name(member).startswith("reserved"):
                yield from _fields(f"{path}.{_name(member)}", _type(member), offset + at)
    else:
        yield f"{path} is at {offset}: {_spelt(kind)} of {_size(kind)} bytes"


def _has_own_size(struct: Die) -> bool:
    members = _children(struct, "member")
    return not members or _name(members[0]) in ("size", "record", "work")


def _facts(die: Die, scope: str) -> Iterator[str]:
    name = scope + _name(die)
    if die.tag == "DW_TAG_enumeration_type":
        for each in _children(die, "enumerator"):
            yield f"{name}::{_name(each)} = {_value(each, 'const_value')}"
    elif die.tag in ("DW_TAG_variable", "DW_TAG_member"):
        value = _value(die, "const_value")
        if isinstance(value, list) and _spelt(_type(_type(die))) == "char":
            value = bytes(value).rstrip(b"\0")
        if isinstance(value, (int, bytes)):
            yield f"{name} = {value.decode() if isinstance(value, bytes) else value}"
    elif die.tag in _STRUCTS and "DW_AT_byte_size" in die.attributes:
        yield from _fields(name, die, 0)
        if not scope and not _has_own_size(die):
            yield f"{name} has {_size(die)} bytes"
    if die.tag in _STRUCTS or die.tag == "DW_TAG_namespace":
        for child in die.iter_children():
            yield from _facts(child, name + "::")


def _compiled(include: Path, source: str) -> Iterator[Die]:
    """Compiles `source`, and yields our outermost entries of its debugging information."""
    with tempfile.NamedTemporaryFile() as output:
        flags = ["-std=c++20", "-g", "-fno-eliminate-unused-debug-types", f"-I{include}"]
        flags += ["-fno-eliminate-unused-debug-symbols", "-shared", "-nostdlib"]
        command = ["g++", *flags, "-xc++", "-", "-o", output.name]
        subprocess.run(command, input=source, text=True, check=True)
        with open(output.name, "rb") as file:
            (unit,) = ELFFile(file).get_dwarf_info().iter_CUs()
            for die in unit.get_top_DIE().iter_children():
                if _name(die).startswith("rocprofd"):
                    yield die


def function_ids(include: Path) -> set[str]:
    """Captures store a call's function by its id."""
    return {
        fact.removeprefix("rocprofd::abi::")
        for die in _compiled(include, '#include "rocprofd/abi/functions.h"\n')
        for fact in _facts(die, "")
        if fact.startswith("rocprofd::abi::id::")
    }


def exported_functions(library: Path) -> list[str]:
    listing = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    return [line.split()[2] for line in listing.splitlines() if line.split()[1] == "T"]


def c_api(include: Path, symbols: Sequence[str]) -> set[str]:
    """The facts of the C API, its records and their kinds. `symbols` may have versions."""
    source = '#include "rocprofd/rocprofd.h"\n'
    for function in (symbol.partition("@")[0] for symbol in symbols):
        source += f"decltype(::{function})* {function}_;\n"
    facts = {f"{symbol} is exported" for symbol in symbols}
    for die in _compiled(include, source):
        if die.tag == "DW_TAG_variable":
            facts.add(f"{_name(die)[:-1]} is {_spelt(_type(_type(die)))}")
        facts.update(_facts(die, ""))
    return facts
