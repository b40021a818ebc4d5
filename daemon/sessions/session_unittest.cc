#include "daemon/sessions/session.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>

#include "capture/test_records.h"
#include "daemon/sessions/test_daemon.h"

namespace rocprofd::daemon {
namespace {

using SessionState = Session::State;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

// What a test has its source do, and sees of it.
struct Script {
  absl::Status acquired;
  bool is_ready = true;
  bool has_stopped = true;
  Source::Usage usage;
  std::function<void(SourceContext&)> on_begin = [](SourceContext&) {};
  std::vector<std::string> steps;
};

class SourceByScript final : public Source {
 public:
  explicit SourceByScript(Script& script) : script_(script) {}

  absl::Status Acquire(uint64_t) override { return script_.acquired; }
  bool IsReady() const override { return script_.is_ready; }
  void Begin(SourceContext& session) override {
    script_.steps.emplace_back("begin");
    script_.on_begin(session);
  }
  uint64_t Poll(SourceContext&, const CpuBudget&) override { return kNever; }
  void RequestStop(SourceContext&) override { script_.steps.emplace_back("stop"); }
  bool HasStopped() const override { return script_.has_stopped; }
  void Finish(SourceContext&) override { script_.steps.emplace_back("finish"); }
  Usage usage() const override { return script_.usage; }
  void Describe(v1::Session&, std::vector<std::string>&) const override {}

 private:
  Script& script_;
};

class ScriptedProvider final : public SourceProvider {
 public:
  bool IsWanted(const v1::SessionConfig&) const override { return true; }
  absl::Status AddNeeds(const v1::SessionConfig&, SessionNeeds& needs) const override {
    needs.lease = true;
    return absl::OkStatus();
  }
  absl::StatusOr<std::unique_ptr<Source>> Plan(const SourceRequest&, SessionNeeds&) override {
    return std::make_unique<SourceByScript>(script);
  }
  void Diagnose(const v1::Node&, std::span<const ProcessInfo>, v1::Diagnosis&) override {}

  Script script;
};

class SessionTest : public testing::Test {
 protected:
  SessionTest() {
    daemon_->providers = {&provider_};
    EXPECT_TRUE(daemon_->sessions.Recover().ok());
  }
  ~SessionTest() override {
    daemon_.reset();
    std::filesystem::remove_all(directory_);
  }

  void Start() { session_ = daemon_->Start(config_).value(); }
  SessionState state() const {
    return session_->live ? session_->live->state() : SessionState::kFinished;
  }
  // Each round may end one state.
  SessionState After(uint64_t ns) {
    daemon_->clock.Advance(ns);
    daemon_->RunRounds(5);
    return state();
  }
  void Stop() { session_->live->Stop(v1::STOP_REASON_REQUESTED, "it was asked to stop"); }
  // The clock stands still meanwhile, so nothing times out.
  v1::Session AwaitEnd() {
    daemon_->RunUntil([&] {
      agent_.AnswerNews();
      if (session_->live) session_->live->Wake();
      return !session_->live;
    });
    return session_->Describe();
  }
  void WriteCall() {
    const rocprofd_record_t call{.size = sizeof call,
                                 .kind = ROCPROFD_KIND_HIP_CALL,
                                 .operation = abi::id::hipLaunchKernel,
                                 .start_ns = daemon_->clock.NowNs(),
                                 .end_ns = daemon_->clock.NowNs()};
    agent_.WriteChunk(0, {reinterpret_cast<const char*>(&call), sizeof call});
  }

  const std::string directory_ = testing::TempDir() + "session-" + RandomId();
  ScriptedProvider provider_;
  Script& script_ = provider_.script;
  std::optional<TestDaemon> daemon_{std::in_place, Options{.state_dir = directory_}};
  TestAgent agent_;
  v1::SessionConfig config_;
  Sessions::Entry* session_ = nullptr;
};

TEST_F(SessionTest, WaitsForItsTimeAndItsLeaseAndThenRunsForItsDuration) {
  config_.set_delay_ns(10 * kSecond);
  config_.set_duration_ns(60 * kSecond);
  script_.is_ready = false;
  Start();
  EXPECT_EQ(After(20 * kSecond), SessionState::kWaiting);
  script_.is_ready = true;
  EXPECT_EQ(After(kSecond), SessionState::kRunning);
  EXPECT_EQ(After(60 * kSecond - 1), SessionState::kRunning);
  After(1);

  const v1::Session ended = AwaitEnd();
  EXPECT_EQ(ended.stop_reason(), v1::STOP_REASON_DURATION);
  EXPECT_EQ(ended.started().boottime_ns() - ended.created().boottime_ns(), 21 * kSecond);
  EXPECT_EQ(ended.stopped().boottime_ns() - ended.started().boottime_ns(), 60 * kSecond);
  EXPECT_TRUE(ended.completeness().complete());
  EXPECT_THAT(script_.steps, ElementsAre("begin", "stop", "finish"));
}

TEST_F(SessionTest, OneThatIsStoppedWhileItWaitsNeverBegins) {
  config_.set_delay_ns(10 * kSecond);
  Start();
  Stop();
  EXPECT_THAT(AwaitEnd().completeness().problems(), ElementsAre(HasSubstr("before it began")));
  EXPECT_THAT(script_.steps, ElementsAre("stop", "finish"));
}

TEST_F(SessionTest, ASourceThatCannotBeHadLeavesNoSession) {
  script_.acquired = absl::FailedPreconditionError("it is leased");
  EXPECT_EQ(daemon_->Start(config_).status(), script_.acquired);
  EXPECT_TRUE(std::filesystem::is_empty(daemon_->sessions.directory()));
}

TEST_F(SessionTest, WaitsForItsSourcesAndThenForItsAgentsAndKeepsOnlyItsOwnTime) {
  config_.mutable_trace()->add_kinds(v1::KIND_HIP_CALL);
  Process& process = daemon_->Connect(agent_);
  Start();
  daemon_->Sync(agent_, process);
  WriteCall();
  script_.has_stopped = false;
  After(1);
  Stop();
  WriteCall();
  EXPECT_EQ(After(kSecond), SessionState::kStoppingSources);
  script_.has_stopped = true;
  EXPECT_EQ(After(kSecond), SessionState::kFlushingAgents);

  const v1::Completeness completeness = AwaitEnd().completeness();
  EXPECT_EQ(completeness.delivered(), 1);
  EXPECT_TRUE(completeness.complete());
}

TEST_F(SessionTest, ASilentAgentDelaysTheEndByTwoSecondsAndIsOwnedUpTo) {
  daemon_->Connect(agent_);
  Start();
  Stop();
  EXPECT_EQ(After(0), SessionState::kFlushingAgents);
  EXPECT_EQ(After(kAgentTimeoutNs - 100 * kMillisecond), SessionState::kFlushingAgents);
  EXPECT_EQ(After(200 * kMillisecond), SessionState::kFinished);
  EXPECT_THAT(session_->Describe().completeness().processes(0).gaps(),
              Contains(v1::GAP_JOINED_LATE));
}

TEST_F(SessionTest, TheFirstReasonStandsButNoneCutsShortOneThatHasRunOut) {
  config_.set_duration_ns(kSecond);
  Start();
  daemon_->clock.Advance(kSecond);
  daemon_->sessions.ShutDown();
  Stop();
  EXPECT_EQ(AwaitEnd().stop_reason(), v1::STOP_REASON_DURATION);
}

TEST_F(SessionTest, WhatItsSourcesHoldCountsAgainstItsOwnersLimits) {
  daemon_->services.ledger.set_node_limits({100 * kMB, kGB});
  Start();
  EXPECT_EQ(After(kSecond), SessionState::kRunning);
  script_.usage.memory_bytes = 100 * kMB;
  After(kSecond);
  EXPECT_EQ(AwaitEnd().stop_reason(), v1::STOP_REASON_QUOTA);
}

TEST_F(SessionTest, KeepsTheRecordsOfAGpuThatBelongToNoProcess) {
  config_.mutable_trace()->add_kinds(v1::KIND_MEMORY_COPY);
  script_.on_begin = [](SourceContext& session) {
    for (const rocprofd_record_t& record :
         capture::SampleRecords(*capture::FindSchema(ROCPROFD_KIND_MEMORY_COPY), 1000, 3)) {
      session.roster.OfDevices().Add(record);
    }
  };
  Start();
  Stop();
  const v1::Completeness completeness = AwaitEnd().completeness();
  EXPECT_EQ(completeness.processes_size(), 0);
  EXPECT_EQ(completeness.device_counts(0).delivered(), 3);
  EXPECT_EQ(completeness.delivered(), 3);
}

}  // namespace
}  // namespace rocprofd::daemon
