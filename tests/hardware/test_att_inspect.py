"""`rocprofctl att inspect` on raw streams, which needs no daemon."""

import struct
from pathlib import Path

import pytest

from support.product import Product

GFX9_HEADER = struct.pack("<Q", 0x1F8011)


def stream(*tokens: bytes) -> bytes:
    body = b"".join(tokens)
    return GFX9_HEADER + body + bytes(-len(body) % 32)


def test_counts_the_tokens_and_waves_of_a_real_gemm(product, shared_data):
    found = product.json("att", "inspect", shared_data / "sqtt-gfx950")
    assert {each["type"]: each["count"] for each in found["tokens"]} == {
        0: 27978, 1: 540, 2: 288, 3: 1024, 5: 184, 6: 1024, 10: 200, 13: 251, 15: 384
    }
    assert (found["waves_started"], found["waves_ended"], found["lost_packets"]) == (1024, 1024, 0)
    assert [each["status"] for each in found["streams"]] == ["whole"] * 32
    for each in found["streams"]:
        assert 0 < each["wave_lifetime_cycles"]["min"] <= each["wave_lifetime_cycles"]["max"]
        assert 0 < max(each["occupancy"]["mean_waves"]) <= each["occupancy"]["peak_waves"]
    text = product.ctl("att", "inspect", *sorted((shared_data / "sqtt-gfx950").iterdir()))
    assert "32 streams: 1024 waves started and 1024 ended" in text


@pytest.mark.parametrize("size, offset", [(17, 14), (22, 22)])
def test_names_the_offset_where_a_cut_stream_ends(product, shared_data, tmp_path, size, offset):
    # A timestamp token lies at bytes 14 to 21.
    cut = tmp_path / "cut.att"
    cut.write_bytes((shared_data / "sqtt-gfx950" / "gemm_00.att").read_bytes()[:size])
    text = product.ctl("att", "inspect", cut, status=3)
    assert f"ends at offset {offset}, of {size} bytes" in text
    assert product.json("att", "inspect", cut, status=3)["streams"][0]["cut_offset"] == offset


def test_times_waves_across_a_time_reset_and_counts_losses_and_counters(product, tmp_path):
    def timestamp(cycle):
        return struct.pack("<Q", 1 | cycle << 16)

    reset, lost, hundred_cycles = (struct.pack("<H", bits) for bits in (1 << 13, 2 << 13, 25 << 4))
    starts = [struct.pack("<I", 3 | slot << 10) for slot in (0, 1)]
    ends = [struct.pack("<H", 6 | slot << 10) for slot in (0, 1)]
    counters = struct.pack("<Q", 14 | 7 << 12 | 9 << 25)
    file = tmp_path / "made.att"
    file.write_bytes(
        stream(
            *(reset, timestamp(5000), *starts, hundred_cycles, ends[0], lost, counters, counters),
            *(reset, ends[1], timestamp(6000)),  # The timestamp dates what precedes it.
        )
    )
    (found,) = product.json("att", "inspect", file, status=3)["streams"]
    lifetimes = found["wave_lifetime_cycles"]
    assert (lifetimes["min"], lifetimes["max"]) == (100, 1000)
    assert (found["status"], found["lost_packets"]) == ("lost_packets", 1)
    assert [counter["total"] for counter in found["counters"]] == [14, 18, 0, 0]
    assert found["occupancy"]["mean_waves"][::len(found["occupancy"]["mean_waves"]) - 1] == [2, 1]


@pytest.mark.parametrize(
    "content, complaint",
    [
        (struct.pack("<Q", 0x11 | 3 << 7) + bytes(56), "is an RDNA stream, and rocprofctl cannot"),
        (b"some other file", "neither a capture nor a thread trace"),
        (GFX9_HEADER[:5], "ends at offset 5"),
        (b"", "ends at offset 0"),
    ],
)
def test_says_what_it_cannot_read(product: Product, tmp_path: Path, content, complaint):
    file = tmp_path / "other.att"
    file.write_bytes(content)
    assert complaint in product.error("att", "inspect", file)
