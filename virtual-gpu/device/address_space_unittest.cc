#include "virtual-gpu/device/address_space.h"

#include <gtest/gtest.h>

#include <string>

namespace rocprofd::vgpu {
namespace {

// Eight bytes of pinned memory, mapped on the first GPU only.
class GpuMemoryTest : public testing::Test {
 protected:
  static constexpr uint64_t kAddress = 0x10000;

  std::string host = "abcdefgh";
  AddressSpace space = {
      {kAddress,
       {kAddress, reinterpret_cast<uint64_t>(host.data()), host.size(), /*mapped_on=*/1}}};
  GpuMemory memory{space, GpuIdentity::At(0)};
};

TEST_F(GpuMemoryTest, TranslatesToHostAddresses) {
  memory.Copy(kAddress + 6, kAddress, 2);
  EXPECT_EQ(host, "abcdefab");
}

TEST_F(GpuMemoryTest, FillRepeatsThePatternUpToTheEnd) {
  memory.Fill(kAddress, 7, std::as_bytes(std::span("xyz", 3)));
  EXPECT_EQ(host, "xyzxyzxh");
}

TEST_F(GpuMemoryTest, CopiesAndFillsReachIntoAnAdjacentAllocation) {
  std::string next = "ijklmnop";
  space[kAddress + 8] = {kAddress + 8, reinterpret_cast<uint64_t>(next.data()), next.size(),
                         /*mapped_on=*/1};
  memory.Copy(kAddress, kAddress + 6, 4);
  memory.Fill(kAddress + 6, 9, std::as_bytes(std::span("xyz", 3)));
  EXPECT_EQ(host + next, "ghijefxyzxyzxyzp");
  memory.Copy(kAddress + 7, kAddress, 3);
  EXPECT_EQ(host + next, "ghijefxghiyzxyzp");
}

TEST_F(GpuMemoryTest, FindsOnlyWholeRangesOnItsOwnGpu) {
  EXPECT_TRUE(memory.Find(kAddress, host.size()));
  EXPECT_FALSE(memory.Find(kAddress - 1, 1));
  EXPECT_FALSE(memory.Find(kAddress + 1, host.size()));
  EXPECT_FALSE(memory.Find(kAddress + 1, UINT64_MAX));
  EXPECT_FALSE(GpuMemory(space, GpuIdentity::At(1)).Find(kAddress, 1));
}

}  // namespace
}  // namespace rocprofd::vgpu
