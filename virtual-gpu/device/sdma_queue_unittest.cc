#include "virtual-gpu/device/sdma_queue.h"

#include <gtest/gtest.h>

#include <array>
#include <cstddef>

namespace rocprofd::vgpu {
namespace {

// A ring that holds one fence packet. Only the runtime can reach a real one.
class SdmaQueueDeathTest : public testing::Test {
 protected:
  struct Page {
    std::array<uint32_t, 16> ring;
    uint64_t read_pointer;
    uint64_t write_pointer;
    uint32_t fence;
  };
  static constexpr uint64_t kAddress = 0x10000;
  static constexpr uint64_t kPacketBytes = 16;

  Page page = {.ring = {5, kAddress + offsetof(Page, fence), 0, 42}, .write_pointer = kPacketBytes};
  AddressSpace space = {
      {kAddress, {kAddress, reinterpret_cast<uint64_t>(&page), sizeof page, /*mapped_on=*/1}}};
  EventTable events;
  SdmaQueue queue{{kAddress, sizeof page.ring, kAddress + offsetof(Page, read_pointer),
                   kAddress + offsetof(Page, write_pointer)},
                  GpuMemory(space, GpuIdentity::At(0)),
                  events};
};

TEST_F(SdmaQueueDeathTest, RunsOnlyWhatWasRung) {
  EXPECT_FALSE(queue.Step());
  EXPECT_TRUE(queue.IsUnrung());
  queue.OnDoorbell(kPacketBytes);
  EXPECT_TRUE(queue.Step());
  EXPECT_EQ(page.fence, 42);
  EXPECT_FALSE(queue.IsUnrung());
}

TEST_F(SdmaQueueDeathTest, RejectsADoorbellThatIsAheadMisalignedOrBehind) {
  EXPECT_DEATH(queue.OnDoorbell(2 * kPacketBytes), "SDMA doorbell went from 0 to 32");
  EXPECT_DEATH(queue.OnDoorbell(3), "SDMA doorbell went from 0 to 3");
  queue.OnDoorbell(kPacketBytes);
  EXPECT_DEATH(queue.OnDoorbell(0), "SDMA doorbell went from 16 to 0");
}

TEST_F(SdmaQueueDeathTest, RejectsHalfAPacket) {
  queue.OnDoorbell(kPacketBytes / 2);
  EXPECT_DEATH(queue.Step(), "half of the packet");
}

}  // namespace
}  // namespace rocprofd::vgpu
