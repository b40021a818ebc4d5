// A TestNode with sessions, for tests and fuzzers.
#pragma once

#include <future>

#include "base/random_id.h"
#include "daemon/process/test_node.h"
#include "daemon/runtime/timed_read.h"
#include "daemon/sessions/session_starter.h"

namespace rocprofd::daemon {

class TestDaemon : public TestNode {
 public:
  using TestNode::TestNode;

  // Takes the whole path of a request. The state directory must have been recovered.
  absl::StatusOr<Sessions::Entry*> Start(const v1::SessionConfig& config,
                                         const ProcessIdentity& caller = Self()) {
    SessionStarter starter(services, processes, sessions, providers);
    auto id = std::async(std::launch::async, [&] { return starter.Start({caller}, config, ""); });
    RunUntil([&] { return IsReadyWithin(id, 20 * kMicrosecond); });
    ASSIGN_OR_RETURN(const std::string started, id.get());
    return sessions.Find(caller.tenant, started);
  }

  Sessions sessions{services, processes};
  std::vector<SourceProvider*> providers;

 protected:
  void Tick(uint64_t now_ns) override {
    TestNode::Tick(now_ns);
    sessions.Tick(now_ns);
  }
};

}  // namespace rocprofd::daemon
