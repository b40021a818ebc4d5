// The daemon's loop and registry of processes on a clock that moves by hand, for tests and fuzzers.
#pragma once

#include <absl/functional/function_ref.h>
#include <unistd.h>

#include <atomic>

#include "daemon/ingest/test_agent.h"
#include "daemon/process/processes.h"

namespace rocprofd::daemon {

class ManualClock final : public Clock {
 public:
  uint64_t NowNs() const override { return now_ns_; }
  uint64_t UnixNs() const override { return 20'000 * kDay + now_ns_; }
  void Advance(uint64_t ns) { now_ns_ += ns; }

 private:
  // The kernel's start times of real processes must lie in its past.
  std::atomic<uint64_t> now_ns_ = abi::BoottimeNs() + kSecond;
};

class TestNode {
 public:
  explicit TestNode(Options chosen = {},
                    AgentClock agent_clock = {abi::Clock::kBoottime, {0, 0}, {1, 1}})
      : options(std::move(chosen)), services(options, clock, std::move(agent_clock)) {}
  virtual ~TestNode() = default;

  // The test's own process, which the kernel says is alive.
  static ProcessIdentity Self() {
    static const ProcessIdentity self = Identify(getpid()).value();
    return self;
  }

  // Runs the loop, and moves the clock on by `step_ns` in each round. A condition that never comes
  // true ends the program.
  void RunUntil(absl::FunctionRef<bool()> condition, uint64_t step_ns = 0) {
    const uint64_t deadline_ns = abi::BoottimeNs() + 60 * kSecond;
    services.loop.Run([&](uint64_t now_ns) {
      Tick(now_ns);
      if (condition()) services.loop.Quit();
      if (abi::BoottimeNs() > deadline_ns) std::abort();
      clock.Advance(step_ns);
      return now_ns;
    });
  }
  void RunRounds(int rounds, uint64_t step_ns = 0) {
    RunUntil([&] { return --rounds <= 0; }, step_ns);
  }

  void SayHello(TestAgent& agent, ProcessIdentity identity) {
    processes.Accept(agent.Connect(), std::move(identity));
    const abi::Hello hello{.protocol_version = abi::kProtocolVersion, .instance = 1};
    agent.Send({reinterpret_cast<const char*>(&hello), sizeof hello});
  }
  // Returns once the agent has been welcomed.
  Process& Connect(TestAgent& agent, const ProcessIdentity& identity = Self()) {
    SayHello(agent, identity);
    RunUntil([&] {
      agent.Receive();
      return agent.header() != nullptr;
    });
    return *processes.Find(ProcessKey(identity.id, 1));
  }
  // Returns once the daemon has all that the agent has written, and that has its probes.
  void Sync(TestAgent& agent, Process& process) {
    const Process::Sync sync = process.RequestSync();
    RunUntil([&] {
      agent.AnswerNews();
      return !process.IsAwaiting(sync);
    });
  }

  Options options;
  ManualClock clock;
  Services services;
  Processes processes{services};

 protected:
  virtual void Tick(uint64_t now_ns) {
    services.scheduler.Tick();
    processes.Tick(now_ns);
  }
};

}  // namespace rocprofd::daemon
