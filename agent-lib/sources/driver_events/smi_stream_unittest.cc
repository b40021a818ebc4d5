#include "agent-lib/sources/driver_events/smi_stream.h"

#include <gtest/gtest.h>

#include <string>
#include <tuple>
#include <vector>

namespace rocprofd::agent {
namespace {

using namespace std::string_literals;

constexpr uint32_t kGpuId = 0xd3a0;
constexpr uint64_t kNowNs = 9000;

class SmiStreamTest : public testing::Test {
 protected:
  using Outline = std::tuple<uint64_t, uint64_t, uint32_t>;  // The start, the end and the flags.

  std::vector<Outline> Outlines() const {
    std::vector<Outline> outlines;
    outlines.reserve(events_.size());
    for (const rocprofd_driver_event_t& event : events_)
      outlines.emplace_back(event.record.start_ns, event.record.end_ns, event.flags);
    return outlines;
  }

  std::vector<rocprofd_driver_event_t> events_;
  std::string data_;
  SmiStream stream_{kGpuId, [this](const rocprofd_driver_event_t& event, std::string_view data) {
                      events_.push_back(event);
                      data_ += data;
                    }};
};

TEST_F(SmiStreamTest, EachDriversRestoreEndsAnEviction) {
  for (const std::string& tail : {""s, " 0"s, " \0"s}) {
    EXPECT_TRUE(stream_.Feed("9 100 -41 d3a0 2\na 300 -41 d3a0" + tail + "\n", kNowNs));
  }
  ASSERT_EQ(Outlines(), std::vector<Outline>(3, {100, 300, 0}));
  EXPECT_EQ(events_[0].cause, ROCPROFD_CAUSE_TTM);
}

TEST_F(SmiStreamTest, QueuesStayEvictedThroughNestedEvictionsAndFailedRestores) {
  stream_.Feed("9 100 -41 d3a0 1\n9 150 -41 d3a0 2\na 200 -41 d3a0 R\na 250 -41 d3a0\n", kNowNs);
  EXPECT_TRUE(events_.empty());
  stream_.Feed("a 400 -41 d3a0\n", kNowNs);
  ASSERT_EQ(Outlines(), (std::vector<Outline>{{100, 400, 0}}));
  EXPECT_EQ(events_[0].cause, ROCPROFD_CAUSE_USERPTR);
}

TEST_F(SmiStreamTest, PagingIsJoinedByAddressAndCountedInPages) {
  EXPECT_TRUE(stream_.Feed(
      "7 10 -41 @7f00(d3a0) W\n7 11 -41 @8000(d3a0) R\n5 12 -41 @7f00(200) 0->d3a0 0:d3a0 1\n"
      "8 13 -41 @8000(d3a0) U\n6 14 -41 @7f00(200) 0->d3a0 1 -12\n8 15 -41 @7f00(d3a0) M\n"
      "5 16 -41 @10(1) d3a0->0 0:0 2\n6 17 -41 @10(1) d3a0->0 2\n",
      kNowNs));
  ASSERT_EQ(Outlines(),
            (std::vector<Outline>{{11, 13, 0},
                                  {12, 14, ROCPROFD_DRIVER_FAILED},
                                  {10, 15, ROCPROFD_DRIVER_WRITE | ROCPROFD_DRIVER_MIGRATED},
                                  {16, 17, 0}}));
  EXPECT_EQ(events_[1].address, 0x7f00000);
  EXPECT_EQ(events_[1].bytes, 2 << 20);
  EXPECT_EQ(events_[3].source_gpu_id, kGpuId);
  EXPECT_EQ(events_[3].gpu_id, 0);
  EXPECT_EQ(events_[3].cause, ROCPROFD_CAUSE_CPU_PAGE_FAULT);
}

TEST_F(SmiStreamTest, LinesWithoutATimeGetThatOfTheirReading) {
  stream_.Feed("2 4:1b\n3 a HWS h", 500);
  stream_.Feed("ang\n", 600);
  stream_.Feed("4 a\n", 700);
  ASSERT_EQ(Outlines(), (std::vector<Outline>{{500, 500, 0}, {600, 700, 0}}));
  EXPECT_EQ(events_[0].count, 27);
  EXPECT_EQ(events_[1].gpu_id, kGpuId);
  EXPECT_EQ(data_, "HWS hang");
}

TEST_F(SmiStreamTest, WhatIsCutOrLacksAnEdgeSaysSo) {
  stream_.Feed("a 50 -41 d3a0\n9 100 -41 d3a0 0\n", kNowNs);
  stream_.Cut(200);
  stream_.Feed("a 300 -41 d3a0\n9 400 -41 d3a0 0\n", kNowNs);
  stream_.GiveUp();
  EXPECT_EQ(Outlines(), (std::vector<Outline>{{50, 50, ROCPROFD_DRIVER_START_NOT_SEEN},
                                              {100, 200, ROCPROFD_DRIVER_UNFINISHED},
                                              {200, 300, ROCPROFD_DRIVER_CONTINUED},
                                              {400, 400, ROCPROFD_DRIVER_END_NOT_SEEN}}));
}

TEST_F(SmiStreamTest, OtherProcessesLinesAndMalformedOnesMakeNoRecord) {
  for (const std::string& line : {"1 29:python"s, "c 29 python"s, "e 1 -41 3"s, ""s, "9 100"s,
                                  "b 1 -41 @zz(1) d3a0 0"s, "2 4:1" + std::string(200, ' ')}) {
    EXPECT_FALSE(stream_.Feed(line + "\n", kNowNs)) << line;
  }
  EXPECT_TRUE(events_.empty());
  EXPECT_TRUE(stream_.Feed("2 4:1\n", kNowNs));
}

}  // namespace
}  // namespace rocprofd::agent
