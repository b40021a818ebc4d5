#include "daemon/sources/snapshots/snapshot.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>

#include "daemon/host/gpu_processes.h"
#include "daemon/sessions/test_daemon.h"
#include "daemon/sources/snapshots/snapshot_provider.h"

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
    daemon_.providers = {&provider_};
    EXPECT_TRUE(daemon_.sessions.Recover().ok());
    AddEnded(bob_);
    for (pid_t ended = 1; ended < kMostEnded; ++ended) AddEnded(alice_);
  }
  ~ManyEndedTest() override {
    for (const Tenant& tenant : {root_, alice_, bob_})
      daemon_.services.disk.Call(tenant.account(), [] {});
    std::filesystem::remove_all(daemon_.options.state_dir);
  }

  void AddEnded(const Tenant& owner) {
    const pid_t pid = ++last_pid_;
    const ProcessIdentity identity{.id = {pid}, .tenant = owner, .namespace_pids = {pid}};
    ProcessModel model{.identity = std::make_shared<ProcessIdentity>(identity),
                       .description = Describe(identity, 1)};
    model.description.set_agent_state(v1::AGENT_STATE_RECORDING);
    model.ring.emplace(kMB);
    daemon_.clock.Advance(1);
    model.ending.emplace().set_time_ns(daemon_.clock.NowNs());
    daemon_.processes.Restore(std::move(model));
  }

  std::vector<std::string> ProblemsOf(const Tenant& caller, pid_t pid = 0) {
    v1::SessionConfig config;
    config.mutable_snapshot();
    if (pid != 0) config.mutable_selector()->add_pids(pid);
    const Sessions::Entry& taken =
        *daemon_.Start(config, {.tenant = caller, .namespace_pids = {1}}).value();
    daemon_.RunUntil([&] { return !taken.live; }, kMicrosecond);
    const v1::Completeness completeness = taken.Describe().completeness();
    return {completeness.problems().begin(), completeness.problems().end()};
  }

  const Tenant root_, alice_{.uid = 1000}, bob_{.uid = 1001};
  TestDaemon daemon_{{.state_dir = testing::TempDir() + "snapshot-" + RandomId(),
                      .flight_recorder = {.enabled = true}}};
  FlightRecorder recorder_{daemon_.services, daemon_.processes};
  SnapshotProvider provider_{daemon_.options, daemon_.processes, recorder_};
  pid_t last_pid_ = kFirstPid;
};

TEST_F(ManyEndedTest, OnlyThoseWhoMayMissAProcessHearOfIt) {
  EXPECT_THAT(ProblemsOf(alice_), Not(SaysForgotten()));
  AddEnded(bob_);
  EXPECT_THAT(ProblemsOf(alice_), SaysForgotten());
  EXPECT_THAT(ProblemsOf(root_), SaysForgotten());
  EXPECT_THAT(ProblemsOf(bob_), Not(SaysForgotten()));
  EXPECT_THAT(ProblemsOf(alice_, last_pid_ - 1), Not(SaysForgotten()));
}

TEST_F(ManyEndedTest, AForgottenProcessIsMissedOnlyWhileItWouldHaveBeenKept) {
  AddEnded(alice_);
  EXPECT_THAT(ProblemsOf(alice_), SaysForgotten());
  daemon_.clock.Advance(daemon_.options.flight_recorder.keep_ns);
  EXPECT_THAT(ProblemsOf(alice_), Not(SaysForgotten()));
}

}  // namespace
}  // namespace rocprofd::daemon
