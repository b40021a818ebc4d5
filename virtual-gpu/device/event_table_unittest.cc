#include "virtual-gpu/device/event_table.h"

#include <gtest/gtest.h>

#include <cerrno>
#include <cstring>

namespace rocprofd::vgpu {
namespace {

class EventTableTest : public testing::Test {
 protected:
  EventTableTest() { EXPECT_EQ(events.Create(created), 0); }

  // An `age` of 0 is what runtimes before ROCm 6 pass.
  bool Poll(uint64_t age = 0, uint32_t timeout_ms = 0) {
    kfd_event_data entry = {.event_id = created.event_id};
    memcpy(&entry, &age, sizeof age);
    kfd_ioctl_wait_events_args args = {
        .events_ptr = reinterpret_cast<uint64_t>(&entry), .num_events = 1, .timeout = timeout_ms};
    EXPECT_EQ(events.Wait(args), 0);
    return args.wait_result == KFD_IOC_WAIT_RESULT_COMPLETE;
  }

  EventTable events;
  kfd_ioctl_create_event_args created = {.event_type = KFD_IOC_EVENT_SIGNAL, .auto_reset = 1};
};

TEST_F(EventTableTest, StaysSetForOneWaiter) {
  EXPECT_FALSE(Poll());
  events.Set(created.event_id);
  EXPECT_TRUE(Poll());
  EXPECT_FALSE(Poll());
}

TEST_F(EventTableTest, AgeRevealsAnEventThatAnotherWaiterTook) {
  events.Set(created.event_id);
  EXPECT_TRUE(Poll());
  EXPECT_TRUE(Poll(/*age=*/1));
  EXPECT_FALSE(Poll(/*age=*/2));
}

TEST_F(EventTableTest, AWaiterWithoutAnAgeLooksAgainAfterAnotherTookItsEvent) {
  events.Set(created.event_id);
  EXPECT_TRUE(Poll());
  EXPECT_FALSE(Poll(/*age=*/0, /*timeout_ms=*/UINT32_MAX - 1));
}

TEST_F(EventTableTest, RunsOutOfSlotsAndReusesThem) {
  const uint32_t first_id = created.event_id;
  while (created.event_id + 1 < KFD_SIGNAL_EVENT_LIMIT) ASSERT_EQ(events.Create(created), 0);
  EXPECT_EQ(events.Create(created), ENOSPC);
  EXPECT_EQ(events.Destroy(first_id), 0);
  EXPECT_EQ(events.Set(first_id), EINVAL);
  EXPECT_EQ(events.Create(created), 0);
  EXPECT_EQ(created.event_id, first_id);
}

}  // namespace
}  // namespace rocprofd::vgpu
