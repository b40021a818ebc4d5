#include "agent-lib/sources/thread_trace/gfx9_programs.h"

#include <gmock/gmock.h>

#include <algorithm>

namespace rocprofd::agent::gfx9 {
namespace {

constexpr uint64_t kBuffer = 0x7f12'3456'7000;
constexpr uint64_t kReports = 0x7e00'0000'1000;
constexpr abi::TraceSettings kMi210 = {.buffer_bytes = 256 << 20,
                                       .bytes_per_engine = (256 << 20) - 63 * 4096,
                                       .gfx_target_version = 90010,
                                       .xccs = 1,
                                       .engines_per_xcc = 8,
                                       .engine_mask = 1,
                                       .target_cu = 1,
                                       .simd_select = 0xf};

bool Contains(const Commands& program, const Commands& part) {
  return !std::ranges::search(program, part).empty();
}

// clang-format off
TEST(Gfx9ProgramsTest, Gfx90aStartIsTheDocumentedOne) {
  const Commands documented = {
      0xc0017900, 0x200, 0xe0000000,           // Broadcast.
      0xc0004600, 0x407,                       // Drain.
      0xc0017900, 0x332, 0xcf81,               // MASK
      0xc0017900, 0x333, 0xfbc6f,              // TOKEN_MASK
      0xc0017900, 0x336, 0x02040000,           // MODE
      0xc0017900, 0x33b, 6,                    // HIWATER
      0xc0017900, 0x200, 0x40000000,           // Select engine 0.
      0xc0017900, 0x338, 0xffffffff,           // TOKEN_MASK2
      0xc0044000, 5, 0, 0, 0xc33a, 0,          // STATUS
      0xc0017900, 0x330, 0xf1234567,           // BASE
      0xc0017900, 0x337, 7,                    // BASE2
      0xc0017900, 0x331, 0xffc1,               // SIZE
      0xc0017900, 0x335, 0x80000000,           // CTRL
      0xc0004600, 0x407,
      0xc0017900, 0x336, 0x02240000,           // MODE
      0xc0004600, 0x407,
      0xc0017900, 0x342, 0x434f5200,           // USERDATA_2
      0xc0017900, 0x342, 0x80201};
  ASSERT_EQ(documented.size(), 54);
  EXPECT_EQ(StartProgram(kMi210, kBuffer), documented);
}

TEST(Gfx9ProgramsTest, Gfx90aStopIsTheDocumentedOne) {
  const Commands documented = {
      0xc0017900, 0x200, 0xe0000000,
      0xc0004600, 0x407,
      0xc0017900, 0x336, 0x02040000,                               // MODE
      0xc0004600, 0x407,
      0xc0017900, 0x200, 0x40000000,
      0xc0053c00, 4, 0x338, 0, 1, 0x40000000, 4,                   // WAIT_REG_MEM
      0xc0044000, 0x02102500, 0xc33a, 0, 0x1000, 0x7e00,           // STATUS
      0xc0044000, 0x02102500, 0xc33c, 0, 0x1004, 0x7e00,           // CNTR
      0xc0044000, 0x02102500, 0xc339, 0, 0x1008, 0x7e00,           // WPTR
      0xc0017900, 0x200, 0xe0000000,
      0xc0055800, 0x28c40000, 1, 0, 0x10, 0x7e, 0x10,              // Flush the control block,
      0xc0055800, 0x28c40000, 1 << 20, 0, 0x12345670, 0x7f, 0x10,  // and the buffer.
      0xc0017900, 0x331, 0,                                        // SIZE
      0xc0017900, 0x335, 0x80000000,                               // CTRL
      0xc0004600, 0x407,
      0xc0055800, 0x28c40000, 1, 0, 0x10, 0x7e, 0x10,
      0xc0004600, 0x407};
  ASSERT_EQ(documented.size(), 72);
  EXPECT_EQ(StopProgram(kMi210, kBuffer, kReports), documented);
}
// clang-format on

TEST(Gfx9ProgramsTest, CountersAreSelectedAndTheirTokensEnabled) {
  abi::TraceSettings settings = kMi210;
  settings.counter_period = 3;
  settings.counter_count = 1;
  settings.counters[0] = {.id = 26, .simd_mask = 5};
  const Commands start = StartProgram(settings, kBuffer);
  EXPECT_TRUE(Contains(start, {0xc0017600, 0x20b, 1}));
  EXPECT_TRUE(Contains(start, {0x19c0, 0x0500001a, 0xc0017900, 0x19c1, 0}));
  EXPECT_TRUE(Contains(start, {0x19e0, 0xffff027f}));
  EXPECT_TRUE(Contains(start, {0x333, 0xffc6f}));
  EXPECT_TRUE(Contains(StopProgram(settings, kBuffer, kReports), {0x1cbf, 0}));
}

TEST(Gfx9ProgramsTest, AnEngineIsSelectedWithinItsXcc) {
  abi::TraceSettings settings = kMi210;
  settings.xccs = 8;
  settings.engines_per_xcc = 4;
  settings.engine_mask = 1 << 13;
  EXPECT_TRUE(Contains(StartProgram(settings, kBuffer),
                       {0xc0002300, 0x08000000 + 29, 0xc0017900, 0x200, 0x40010000}));
}

TEST(Gfx9ProgramsTest, RegionsAbove4GiBFollowEachOther) {
  abi::TraceSettings settings = kMi210;
  settings.engine_mask = 0b101;
  settings.bytes_per_engine = uint64_t{5} << 30;
  EXPECT_EQ(RegionsOf(settings, kBuffer).back().address, kBuffer + (uint64_t{5} << 30) + 4096);
  EXPECT_TRUE(Contains(StartProgram(settings, kBuffer), {0x331, 5 << 18}));
  EXPECT_THROW(RegionsOf(settings, kBuffer + 64), std::invalid_argument);
}

TEST(Gfx9ProgramsTest, MarkersAndHeadersHaveTheDocumentedLayout) {
  const Commands marker =
      MarkerProgram({.id = 3, .address = kBuffer, .size = 64, .loaded_before_start = true});
  EXPECT_EQ(marker.size(), 45);
  EXPECT_TRUE(Contains(marker, {0x342, 0x204, 0xc0017900, 0x342, 0x34567000}));
  EXPECT_EQ(marker.back(), 3 << 2 | 2);
  EXPECT_EQ(StreamHeader(kMi210, 0), 0x1f8011);
}

}  // namespace
}  // namespace rocprofd::agent::gfx9
