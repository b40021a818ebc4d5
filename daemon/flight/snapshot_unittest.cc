#include "daemon/flight/snapshot.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "daemon/producers/test_agent.h"

namespace rocprofd::daemon {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;

constexpr pid_t kMostEnded = 1024;
constexpr pid_t kFirstPid = 5'000'000;  // Above any real one.

auto SaysForgotten() { return Contains(HasSubstr("more have ended than")); }

class ManyEndedTest : public testing::Test {
 protected:
  ManyEndedTest() {
    RunAndEnd(bob_);
    for (pid_t ended = 1; ended < kMostEnded; ++ended) RunAndEnd(alice_);
  }

  void RunAndEnd(const Tenant& owner) {
    TestAgent agent;
    const pid_t pid = ++last_pid_;
    producers_.Accept(agent.Connect(),
                      {.id = {pid}, .tenant = owner, .namespace_pids = {pid}, .command = {"job"}});
    const abi::Hello hello{.protocol_version = abi::kProtocolVersion};
    agent.Send({reinterpret_cast<const char*>(&hello), sizeof hello});
    RunUntil([&] { return !producers_.all().empty(); });
    agent.Connect();  // Hangs up.
    RunUntil([&] { return producers_.all().empty(); });
  }

  void RunUntil(absl::FunctionRef<bool()> condition) {
    loop_.Run([&](uint64_t now_ns) {
      producers_.Tick(now_ns + 2 * kSecond);  // Past the wait for an agent's last words.
      if (condition()) loop_.Quit();
      return now_ns;
    });
  }

  std::vector<std::string> ProblemsOf(const Tenant& caller, const v1::Selector& chosen = {}) {
    skipped_ns_ += kSecond;
    recorder_.Tick(abi::BoottimeNs() + skipped_ns_, [](auto&&...) { return absl::OkStatus(); });
    const auto selector =
        Selector::Resolve(chosen, {.tenant = caller, .namespace_pids = {1}}, {}, producers_,
                          /*needs_agent=*/true, recorder_.EndedProcesses());
    const auto snapshot = Snapshot::Create({}, recorder_, "").value();
    snapshot->Begin(selector.value(), abi::BoottimeNs());
    v1::Session session;
    snapshot->Describe(session);
    return {session.completeness().problems().begin(), session.completeness().problems().end()};
  }

  const Tenant root_, alice_{.uid = 1000}, bob_{.uid = 1001};
  const Options options_{.flight_recorder = {.enabled = true}};
  EventLoop loop_;
  Ledger ledger_{options_.quotas};
  Producers producers_{loop_, ledger_, abi::kMinBudgetBytes};
  FlightRecorder recorder_{options_.flight_recorder, producers_};
  pid_t last_pid_ = kFirstPid;
  uint64_t skipped_ns_ = 0;
};

TEST_F(ManyEndedTest, OnlyThoseWhoMayMissAProcessHearOfIt) {
  EXPECT_THAT(ProblemsOf(alice_), Not(SaysForgotten()));
  RunAndEnd(bob_);
  EXPECT_THAT(ProblemsOf(alice_), SaysForgotten());
  EXPECT_THAT(ProblemsOf(root_), SaysForgotten());
  EXPECT_THAT(ProblemsOf(bob_), Not(SaysForgotten()));

  v1::Selector kept;
  kept.add_pids(last_pid_ - 1);
  EXPECT_THAT(ProblemsOf(alice_, kept), Not(SaysForgotten()));
}

TEST_F(ManyEndedTest, AForgottenProcessIsMissedOnlyWhileItWouldHaveBeenKept) {
  RunAndEnd(alice_);
  EXPECT_THAT(ProblemsOf(alice_), SaysForgotten());
  skipped_ns_ += options_.flight_recorder.keep_ns;
  EXPECT_THAT(ProblemsOf(alice_), Not(SaysForgotten()));
}

TEST(HistoryTest, ADroppedRangeEndIsAGapOnlyOfItsOwnTime) {
  const Quotas quotas;
  Ledger ledger(quotas);
  LoopShare share;
  const AgentClock clock = AgentClock::Measure();
  TestAgent agent;
  const auto producer =
      Producer::Welcome(agent.Connect(), {}, {.protocol_version = abi::kProtocolVersion},
                        {clock, ledger, share}, abi::kMinBudgetBytes)
          .value();
  capture::ColumnEncoder encoder;
  History history(*producer, kMB, ledger, encoder);
  auto begin_range = [&](uint64_t id) {
    const rocprofd_marker_t range{.record = {.size = sizeof range,
                                             .kind = ROCPROFD_KIND_MARKER,
                                             .status = ROCPROFD_WORK_IN_FLIGHT,
                                             .start_ns = abi::BoottimeNs()},
                                  .id = id};
    capture::RecordList records;
    records.Append(range.record);
    history.OnEvents({records.begin(), records.end()});
  };
  begin_range(1);
  history.OnDrops(abi::kDroppedRangeEnds, 1);
  for (const uint64_t dropped_ns = abi::BoottimeNs(); abi::BoottimeNs() < dropped_ns + 2;) {
  }
  begin_range(2);

  const auto is_gap = Contains(v1::GAP_RANGE_ENDS_DROPPED);
  EXPECT_THAT(history.Cut(0, abi::BoottimeNs(), /*has_synced=*/true).losses.gaps, is_gap);
  const Excerpt later = history.Cut(1, abi::BoottimeNs(), /*has_synced=*/true);
  EXPECT_THAT(later.losses.gaps, Not(is_gap));
  const HeldBlock& block = *later.open.at(0);
  capture::RecordList open;
  ASSERT_TRUE(capture::ColumnDecoder()
                  .Decode(*capture::FindSchema(block.kind), block.count, block.columns, open)
                  .ok());
  std::vector<int> statuses;
  for (const rocprofd_record_t& record : open) statuses.push_back(record.status);
  EXPECT_THAT(statuses,
              testing::ElementsAre(ROCPROFD_WORK_COMPLETION_NOT_SEEN, ROCPROFD_WORK_IN_FLIGHT));
}

}  // namespace
}  // namespace rocprofd::daemon
