#include "virtual-gpu/sqtt/trace_unit.h"

#include <gtest/gtest.h>

#include "virtual-gpu/node/files.h"

namespace rocprofd::vgpu {
namespace {

constexpr uint64_t kBuffer = 0x100000;

class TraceUnitDeathTest : public testing::Test {
 protected:
  ~TraceUnitDeathTest() override { std::filesystem::remove_all(shared); }

  void Map(uint64_t address) {
    space[address] = {address, reinterpret_cast<uint64_t>(memory.data()), memory.size(), 1};
  }
  void Start() {
    unit.Write(0, 0xc200, 0x40000000);
    unit.Write(0, 0xc330, kBuffer / kPageBytes);
    unit.Write(0, 0xc331, memory.size() / kPageBytes);
    unit.Write(0, 0xc336, 0x02240000);
  }
  void Stop() { unit.Write(0, 0xc336, 0x02040000); }

  const std::filesystem::path shared = MakeUniqueDirectory(testing::TempDir() + "sqtt-");
  std::vector<std::byte> memory{2 * kPageBytes};
  AddressSpace space;
  TraceUnit unit{GpuMemory(space, GpuIdentity::At(0)), FindArchitecture("gfx90a"), shared};
};

TEST_F(TraceUnitDeathTest, RejectsAnUnmappedBuffer) {
  EXPECT_DEATH(Start(), "a thread-trace buffer at 0x100000 .* is not mapped");
}

// The register drops the low bits, so the hardware would begin before it.
TEST_F(TraceUnitDeathTest, RejectsAMisalignedBuffer) {
  Map(kBuffer + 64);
  EXPECT_DEATH(Start(), "is not mapped");
}

TEST_F(TraceUnitDeathTest, RejectsABufferThatIsFreedBeforeTheStop) {
  Map(kBuffer);
  Start();
  space.clear();
  EXPECT_DEATH(Stop(), "is not mapped");
}

TEST_F(TraceUnitDeathTest, RejectsANewBufferUntilTheTraceIsOff) {
  Map(kBuffer);
  Start();
  EXPECT_DEATH(Start(), "while a trace is on");
  Stop();
  Start();
}

}  // namespace
}  // namespace rocprofd::vgpu
