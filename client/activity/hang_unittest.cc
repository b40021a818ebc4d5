#include "client/activity/hang.h"

#include <absl/strings/str_join.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "base/units.h"

namespace rocprofd::activity {
namespace {

using Process = v1::ProcessActivity;
using testing::ElementsAre;

constexpr uint64_t kNow = 100'000 * kSecond;
constexpr int kNoRank = -1;

constexpr uint64_t Ago(uint64_t seconds) { return kNow - seconds * kSecond; }

class HangTest : public testing::Test {
 protected:
  HangTest() {
    nodes_.push_back({"node", v1::Activity()});
    nodes_[0].activity->mutable_node()->mutable_clock()->set_boottime_ns(kNow);
  }

  // It began 1000 s ago, and its last kernel ended `idle_seconds` ago.
  Process& Add(int rank, uint64_t idle_seconds = 400) {
    Process& process = *nodes_[0].activity->add_processes();
    if (rank != kNoRank) process.mutable_process()->set_rank(rank);
    process.set_state(Process::STATE_ANSWERED);
    process.set_started_ns(Ago(1000));
    process.mutable_work()->set_traced_since_ns(Ago(1000));
    process.mutable_work()->set_traced_from_start(true);
    process.mutable_work()->set_last_end_ns(Ago(idle_seconds));
    return process;
  }

  static Process& Submit(Process& process, const std::string& kernel, uint64_t seconds = 400,
                         bool blocked = false) {
    v1::QueueActivity& queue = *process.mutable_work()->add_queues();
    queue.set_in_flight(1);
    queue.set_kernel(kernel);
    queue.set_since_ns(Ago(seconds));
    queue.set_blocked(blocked);
    return process;
  }

  static Process& End(Process& process, int exit_status, uint64_t seconds) {
    process.set_state(Process::STATE_ENDED);
    process.mutable_ending()->set_time_ns(Ago(seconds));
    process.mutable_ending()->set_exit_status(exit_status);
    return process;
  }

  // It is not traced, and its one queue has stood still for so long.
  v1::WatchedQueue& AddWatched(int rank, const std::string& kernel, uint64_t seconds) {
    Process& process = Add(rank);
    process.clear_work();
    v1::WatchedQueue& queue = *process.mutable_watch()->add_queues();
    queue.set_write_index(1);
    queue.set_state(kernel.empty() ? v1::WatchedQueue::STATE_EMPTY
                                   : v1::WatchedQueue::STATE_RUNNING);
    queue.set_kernel(kernel);
    queue.set_since_ns(Ago(seconds));
    return queue;
  }

  void AddWaiting(const std::vector<int>& ranks) {
    for (const int rank : ranks) Submit(Add(rank), "ncclDevKernel");
  }

  // Each job's verdict, followed by its groups.
  std::vector<std::string> Diagnose() const {
    std::vector<std::string> lines;
    for (const Job& job : DiagnoseHang(nodes_, question_).jobs) {
      lines.emplace_back(NameOf(job.verdict));
      for (const Group& group : job.groups) {
        lines.push_back(std::string(NameOf(group.state)) + " " + absl::StrJoin(group.ranks, ","));
      }
    }
    return lines;
  }

  std::vector<NodeAnswer> nodes_;
  HangQuestion question_{.threshold_ns = 30 * kSecond};
};

TEST_F(HangTest, AProcessWithUnseenWorkIsNeitherHealthyNorStalled) {
  Add(0, 1);
  Add(1);
  Submit(Add(2), "gemm", 400, /*blocked=*/true);
  Add(3).mutable_work()->set_traced_from_start(false);
  Add(4).set_state(Process::STATE_SILENT);
  Add(kNoRank).mutable_work()->clear_last_end_ns();
  for (Process& process : *nodes_[0].activity->mutable_processes()) {
    process.mutable_work()->add_unseen(v1::GAP_UNTRACED_QUEUE);
  }
  EXPECT_THAT(Diagnose(), ElementsAre("unknown", "unseen 0,1,2,3,4"));
}

TEST_F(HangTest, UnseenWorkHidesNoPositiveEvidence) {
  Submit(Add(0), "gemm").mutable_work()->add_unseen(v1::GAP_UNKNOWN_PACKET);
  EXPECT_THAT(Diagnose(), ElementsAre("hung", "in_kernel 0"));
  Process& process = *nodes_[0].activity->mutable_processes(0);
  process.mutable_work()->clear_queues();
  process.mutable_work()->set_copies_in_flight(1);
  EXPECT_THAT(Diagnose(), ElementsAre("hung", "in_copy 0"));
  process.set_state(Process::STATE_STOPPED);
  EXPECT_THAT(Diagnose(), ElementsAre("hung", "stopped 0"));
  process.set_state(Process::STATE_ANSWERED);
  process.mutable_work()->clear_copies_in_flight();
  AddWaiting({1, 2});
  EXPECT_THAT(Diagnose(), ElementsAre("hung", "unseen 0", "in_kernel 1,2"));
}

TEST_F(HangTest, TheLauncherOfARankWhoseWorkIsAllUnseenIsNoHang) {
  Add(0).mutable_work()->clear_last_end_ns();
  v1::Work& work = *Add(0).mutable_work();
  work.clear_last_end_ns();
  work.add_unseen(v1::GAP_UNKNOWN_RUNTIME);
  EXPECT_THAT(Diagnose(), ElementsAre("unknown", "unseen 0", "bystander 0"));
}

TEST_F(HangTest, TheThresholdDecides) {
  Submit(Add(0, 29), "gemm", 29);
  EXPECT_THAT(Diagnose(), ElementsAre("healthy", "working 0"));
  question_.threshold_ns = 29 * kSecond;
  EXPECT_THAT(Diagnose(), ElementsAre("hung", "in_kernel 0"));
}

TEST_F(HangTest, AKernelThatHasJustBegunEndsALongPause) {
  Submit(Add(0), "gemm", 1);
  EXPECT_THAT(Diagnose(), ElementsAre("healthy", "working 0"));
}

TEST_F(HangTest, OnlyAPersistentKernelIsExcusedByProgressBesideIt) {
  v1::Work& work = *Submit(Add(0, 1), "server", 900).mutable_work();
  work.mutable_last_kernel()->set_end_ns(Ago(1));
  work.mutable_last_kernel()->set_name("gemm");
  EXPECT_THAT(Diagnose(), ElementsAre("healthy", "working 0"));
  work.mutable_queues(0)->set_in_flight(2);
  EXPECT_THAT(Diagnose(), ElementsAre("hung", "in_kernel 0"));
  work.mutable_queues(0)->set_in_flight(1);
  work.mutable_queues(0)->set_kernel("ncclDevKernel");
  EXPECT_THAT(Diagnose(), ElementsAre("hung", "in_kernel 0"));
  work.mutable_queues(0)->set_kernel("server");
  work.mutable_last_kernel()->set_name("__amd_rocclr_copyBuffer");
  EXPECT_THAT(Diagnose(), ElementsAre("hung", "in_kernel 0"));
}

TEST_F(HangTest, IdlenessIsAHangOnlyInARangeOrWhileSomebodyWaits) {
  Process& first = Add(0);
  AddWatched(1, "", 400);
  EXPECT_THAT(Diagnose(), ElementsAre("idle", "idle 0,1"));
  Process& other = Add(2, 1);
  EXPECT_EQ(Diagnose()[0], "healthy");
  first.mutable_work()->add_open_markers();
  EXPECT_EQ(Diagnose()[0], "hung");
  first.mutable_work()->clear_open_markers();
  Submit(other, "ncclDevKernel");
  EXPECT_EQ(Diagnose()[0], "hung");
}

TEST_F(HangTest, ACheckpointExplainsOnlyThoseWhoWaitForIt) {
  Add(0).mutable_host()->set_written_bytes_per_second(200 * kMB);
  AddWaiting({1, 2});
  EXPECT_THAT(Diagnose(), ElementsAre("healthy", "idle 0", "in_kernel 1,2"));
  Submit(Add(3), "gemm");
  EXPECT_EQ(Diagnose()[0], "hung");
}

TEST_F(HangTest, AQueueThatWasFirstSeenJustNowIsNeitherHealthyNorHung) {
  v1::WatchedQueue& queue = AddWatched(0, "gemm", 2);
  EXPECT_THAT(Diagnose(), ElementsAre("unknown", "in_kernel 0"));
  queue.set_moved_after_ns(Ago(600));
  EXPECT_THAT(Diagnose(), ElementsAre("unknown", "in_kernel 0"));
  queue.set_moved_after_ns(Ago(3));
  EXPECT_THAT(Diagnose(), ElementsAre("healthy", "working 0"));
  queue.set_since_ns(Ago(30));
  EXPECT_THAT(Diagnose(), ElementsAre("hung", "in_kernel 0"));
}

TEST_F(HangTest, TheSmallestGroupIsOddWhateverItDoes) {
  Add(0);
  Add(1);
  AddWaiting({2});
  EXPECT_THAT(Diagnose(), ElementsAre("hung", "in_kernel 2", "idle 0,1"));
}

TEST_F(HangTest, ARankThatWorksOnAloneIsOdd) {
  AddWaiting({0, 2});
  Add(1, 0);
  EXPECT_THAT(Diagnose(), ElementsAre("hung", "working 1", "in_kernel 0,2"));
}

TEST_F(HangTest, OfTwoRanksTheOneInACollectiveIsTheVictim) {
  AddWaiting({0});
  Submit(Add(1), "softmax");
  EXPECT_THAT(Diagnose(), ElementsAre("hung", "in_kernel 1", "in_kernel 0"));
}

TEST_F(HangTest, ThoseThatCannotRunComeFirstEvenIfTheyAreMost) {
  AddWaiting({0});
  for (const int rank : {1, 2}) Submit(Add(rank), "gemm").set_state(Process::STATE_STOPPED);
  EXPECT_THAT(Diagnose(), ElementsAre("hung", "stopped 1,2", "in_kernel 0"));
}

TEST_F(HangTest, OnlyALiveAgentSaysThatAKernelRuns) {
  Submit(Add(0), "gemm").set_state(Process::STATE_SILENT);
  EXPECT_THAT(Diagnose(), ElementsAre("hung", "silent 0"));
}

TEST_F(HangTest, ABarrierIsNotBlamedWhileWhatItMayWaitForIsInFlight) {
  Submit(Add(0), "gemm", 500, /*blocked=*/true);
  Submit(Submit(Add(1), "gemm", 500, /*blocked=*/true), "softmax");
  v1::Work& copying = *Submit(Add(2), "gemm", 500, /*blocked=*/true).mutable_work();
  copying.set_copies_in_flight(1);
  copying.set_oldest_copy_ns(Ago(500));
  EXPECT_THAT(Diagnose(), ElementsAre("hung", "blocked 0", "in_copy 2", "in_kernel 1"));
}

TEST_F(HangTest, IdleRanksAreToldApartByTheirMarkers) {
  for (const int rank : {0, 1, 2}) {
    Add(rank).mutable_work()->add_open_markers()->set_text(rank == 2 ? "load" : "barrier");
  }
  EXPECT_THAT(Diagnose(), ElementsAre("hung", "idle 2", "idle 0,1"));
}

TEST_F(HangTest, ALauncherThatNeverUsedAGpuIsNoHang) {
  Add(kNoRank).mutable_work()->set_last_end_ns(0);
  EXPECT_THAT(Diagnose(), ElementsAre("unknown", "bystander "));
  Add(0, 1);
  EXPECT_THAT(Diagnose(), ElementsAre("healthy", "working 0", "bystander "));
}

TEST_F(HangTest, AHelperThatInheritedARankIsNoHang) {
  Add(0).mutable_work()->set_last_end_ns(0);
  EXPECT_THAT(Diagnose(), ElementsAre("idle", "idle 0"));
  Add(0, 1);
  EXPECT_THAT(Diagnose(), ElementsAre("healthy", "working 0", "bystander 0"));
}

TEST_F(HangTest, ALauncherIsNoHangAfterTheDaemonHasRestarted) {
  v1::Work& work = *Add(kNoRank).mutable_work();
  work.set_traced_from_start(false);
  work.set_last_end_ns(0);
  Add(0, 1);
  EXPECT_THAT(Diagnose(), ElementsAre("unknown", "working 0", "not_recorded "));
}

TEST_F(HangTest, AToolThatRanAfterTheCrashDoesNotHideIt) {
  End(Add(0), 1, 400);
  Process& tool = End(Add(0), 0, 10);
  tool.set_started_ns(Ago(11));
  tool.mutable_work()->set_last_end_ns(0);
  EXPECT_THAT(Diagnose(), ElementsAre("failed", "dead 0", "finished 0"));
}

TEST_F(HangTest, AJobWithMissingRanksIsNotCalledFinished) {
  End(Add(0), 0, 10).set_world_size(2);
  EXPECT_THAT(Diagnose(), ElementsAre("unknown", "finished 0", "missing 1"));
}

TEST_F(HangTest, ARankThatLeftEarlyIsOddOnlyIfTheOthersWait) {
  End(Add(0), 0, 400);
  Process& other = Add(1, 1);
  EXPECT_EQ(Diagnose()[0], "healthy");
  Submit(other, "ncclDevKernel").mutable_work()->set_last_end_ns(Ago(400));
  EXPECT_THAT(Diagnose(), ElementsAre("hung", "finished 0", "in_kernel 1"));
}

TEST_F(HangTest, AJobWithADeadRankIsNeverHealthy) {
  Add(0, 1);
  Process& dead = End(Add(1), 1, 5);
  EXPECT_THAT(Diagnose(), ElementsAre("hung", "dead 1", "working 0"));
  End(dead, 1, 400);
  EXPECT_THAT(Diagnose(), ElementsAre("hung", "dead 1", "working 0"));
}

TEST_F(HangTest, EarlierRunsAndRestartedRanksAreLeftOut) {
  End(Add(7), 1, 2000).set_started_ns(Ago(3000));
  End(Add(1), 1, 20);
  Add(0, 1);
  Add(1, 1).set_started_ns(Ago(10));
  EXPECT_THAT(Diagnose(), ElementsAre("healthy", "working 0,1"));
}

TEST_F(HangTest, AJobThatHasEndedHasFinishedOrFailed) {
  End(Add(0), 0, 10);
  EXPECT_THAT(Diagnose(), ElementsAre("finished", "finished 0"));
  End(Add(1), 1, 400);
  EXPECT_THAT(Diagnose(), ElementsAre("failed", "dead 1", "finished 0"));
}

TEST_F(HangTest, JobsAreDiagnosedApartAndTheWorstComesFirst) {
  Add(0, 1).mutable_process()->set_job("1");
  Submit(Add(0), "gemm").mutable_process()->set_job("2");
  End(Add(0), 1, 5).mutable_process()->set_job("3");
  EXPECT_THAT(Diagnose(), ElementsAre("hung", "in_kernel 0", "healthy", "working 0"));
}

TEST_F(HangTest, RanksAreMissingUnlessTheQuestionLeftThemOut) {
  AddWaiting({0, 2});
  Submit(Add(3), "ncclDevKernel").set_world_size(5);
  EXPECT_THAT(Diagnose(), ElementsAre("hung", "missing 1,4", "in_kernel 0,2,3"));
  question_.is_narrowed = true;
  EXPECT_THAT(Diagnose(), ElementsAre("hung", "in_kernel 0,2,3"));
}

TEST_F(HangTest, AnAbsurdWorldSizeIsIgnored) {
  Add(0, 1).set_world_size(4'000'000'000);
  EXPECT_THAT(Diagnose(), ElementsAre("healthy", "working 0"));
}

TEST_F(HangTest, WhatCannotBeSeenIsNeverCalledHealthy) {
  Add(0, 1);
  nodes_.push_back({"down", absl::UnavailableError("no answer")});
  EXPECT_THAT(Diagnose(), ElementsAre("unknown", "working 0"));
  nodes_.pop_back();
  Add(1).clear_work();
  EXPECT_THAT(Diagnose(), ElementsAre("unknown", "working 0", "not_recorded 1"));
}

TEST_F(HangTest, AProcessThatWasJoinedLateIsNotCalledIdle) {
  v1::Work& work = *Add(0).mutable_work();
  work.set_traced_from_start(false);
  work.set_last_end_ns(0);
  EXPECT_THAT(Diagnose(), ElementsAre("hung", "quiet 0"));
  work.set_traced_since_ns(Ago(3));
  EXPECT_THAT(Diagnose(), ElementsAre("unknown", "not_recorded 0"));
}

}  // namespace
}  // namespace rocprofd::activity
