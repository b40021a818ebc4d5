#include "daemon/process/processes.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>

#include "daemon/process/test_node.h"

namespace rocprofd::daemon {
namespace {

class ProcessesTest : public testing::Test, private Processes::Observer {
 protected:
  static constexpr pid_t kPid = 5'000'000;  // Above any real one.

  ProcessesTest() { node_.processes.AddObserver(*this); }

  const Tenant pod_{.container = "pod/1"};
  TestNode node_{{.flight_recorder = {.enabled = true}}};
  std::optional<TestAgent> agent_{std::in_place};
  std::vector<std::pair<pid_t, Tenant>> missed_;

 private:
  void OnMissed(pid_t pid, const Tenant& owner) override { missed_.emplace_back(pid, owner); }
};

TEST_F(ProcessesTest, ALivingProcessIsNotMissed) {
  EXPECT_TRUE(node_.Connect(*agent_).is_running());
  EXPECT_TRUE(missed_.empty());
}

TEST_F(ProcessesTest, AProcessThatEndsBeforeTheWelcomeIsMissed) {
  node_.SayHello(*agent_, {.id = {kPid}, .tenant = pod_});
  agent_.reset();
  node_.RunUntil([&] { return !missed_.empty(); });
  EXPECT_EQ(missed_, std::vector({std::pair(kPid, pod_)}));
}

TEST_F(ProcessesTest, AnAgentPastItsTenantsLimitIsMissed) {
  rlimit files;
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  for (pid_t other = 1; other <= 1024; ++other)
    node_.processes.Accept(TestAgent().Connect(), {.id = {other}, .tenant = pod_});
  EXPECT_TRUE(missed_.empty());
  node_.SayHello(*agent_, {.id = {kPid}, .tenant = pod_});
  EXPECT_EQ(missed_, std::vector({std::pair(kPid, pod_)}));
}

TEST_F(ProcessesTest, ADroppedRangeEndIsAGapOnlyOfItsOwnTime) {
  Process& process = node_.Connect(*agent_);
  auto begin_range = [&](uint64_t id) {
    const rocprofd_marker_t range{.record = {.size = sizeof range,
                                             .kind = ROCPROFD_KIND_MARKER,
                                             .status = ROCPROFD_WORK_IN_FLIGHT,
                                             .start_ns = node_.clock.NowNs()},
                                  .id = id};
    agent_->WriteChunk(0, {reinterpret_cast<const char*>(&range), sizeof range});
    node_.Sync(*agent_, process);
  };
  node_.Sync(*agent_, process);
  begin_range(1);
  agent_->header()->dropped[abi::kDroppedRangeEnds] = 1;
  node_.Sync(*agent_, process);
  node_.clock.Advance(kMillisecond);
  begin_range(2);

  const auto is_gap = testing::Contains(v1::GAP_RANGE_ENDS_DROPPED);
  EXPECT_THAT(process.model().losses.During({}).gaps, is_gap);
  EXPECT_THAT(process.model().losses.During({node_.clock.NowNs()}).gaps, testing::Not(is_gap));
  std::vector<int> statuses;
  for (const rocprofd_record_t& record : process.model().open_work.List(ROCPROFD_WORK_IN_FLIGHT))
    statuses.push_back(record.status);
  EXPECT_THAT(statuses,
              testing::ElementsAre(ROCPROFD_WORK_COMPLETION_NOT_SEEN, ROCPROFD_WORK_IN_FLIGHT));
}

TEST_F(ProcessesTest, AnImpossibleCountOfDropsIsAGapAndLaterDropsStillCount) {
  Process& process = node_.Connect(*agent_);
  for (const uint64_t count : {uint64_t{5}, UINT64_MAX - 1, UINT64_MAX, uint64_t{1} << 40}) {
    agent_->header()->dropped[ROCPROFD_KIND_MARKER] = count;
    node_.Sync(*agent_, process);
  }
  const Losses::Summary losses = process.model().losses.During({});
  EXPECT_THAT(losses.drops, testing::ElementsAre(testing::Pair(ROCPROFD_KIND_MARKER, 6)));
  EXPECT_THAT(losses.gaps, testing::Contains(v1::GAP_CORRUPT_DATA));
}

}  // namespace
}  // namespace rocprofd::daemon
