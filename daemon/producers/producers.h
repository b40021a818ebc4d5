#pragma once

#include <absl/functional/function_ref.h>

#include <functional>
#include <map>
#include <memory>
#include <ranges>
#include <string>

#include "daemon/event_loop.h"
#include "daemon/producers/producer.h"
#include "daemon/producers/rota.h"
#include "daemon/tenants/ledger.h"

namespace rocprofd::daemon {

// All the agents that are connected.
class Producers {
 public:
  Producers(EventLoop& loop, Ledger& ledger, uint32_t ring_bytes)
      : loop_(loop), ledger_(ledger), ring_bytes_(ring_bytes) {}

  Ledger& ledger() const { return ledger_; }

  // `on_new` may attach sinks, in time for the program's first call.
  void OnEachNew(std::function<void(Producer&)> on_new) { on_new_.push_back(std::move(on_new)); }

  // For an agent that is past a limit, or whose process ended before we could greet it.
  void set_on_missed(std::function<void(pid_t, const Tenant&)> on_missed) {
    on_missed_ = std::move(on_missed);
  }

  void Accept(UniqueFd socket, ProcessIdentity identity);
  void OnMissed(pid_t pid, const Tenant& owner) { on_missed_(pid, owner); }

  // Drains the rings. Returns when that is due again.
  uint64_t Tick(uint64_t now_ns);

  // Sends the syncs that sessions have requested. True if there were any.
  bool SendRequests();

  // A range of Producer&.
  auto all() const {
    return producers_ |
           std::views::transform([](auto& entry) -> Producer& { return *entry.second; });
  }

  // The GPU processes that have no agent. `is_wanted` saves identifying the others.
  std::vector<ProcessIdentity> WithoutAgent(absl::FunctionRef<bool(pid_t)> is_wanted) const;
  std::vector<ProcessIdentity> WithoutAgent() const {
    return WithoutAgent([](pid_t) { return true; });
  }
  // Whether one of them may have an agent that has not found this daemon yet.
  bool MayYetConnect(const ProcessId& process) const;

  // With and without agents, by pid.
  std::vector<v1::Process> DescribeFor(const Tenant& caller) const;

  // Of all the agents that have ever connected.
  double dropped_untrusted() const;

 private:
  // Connected, but yet to say Hello.
  struct Stranger {
    UniqueFd socket;
    ProcessIdentity identity;
    uint64_t until_ns;
  };

  // Its agent has hung up.
  struct Leaver {
    uint64_t until_ns;
    bool has_left = false;  // Only what is in its rings remains.
  };

  void OnReadable(int socket);
  void Greet(Stranger stranger, std::span<const char> packet_untrusted);
  void AwaitReturn(const Producer& turned_away);
  void KeepWaiting(int socket, UniqueFd connection);
  // Returns when it is due again.
  uint64_t DropThoseThatDidNotReturn(uint64_t now_ns);
  void OnHangUp(int socket);
  void NoticeEndsWithoutHangUp(uint64_t now_ns);
  void DropThoseThatLeft(uint64_t now_ns);
  // Returns when the next is due.
  uint64_t DropSilentStrangers(uint64_t now_ns);
  void Dismiss(int stranger_socket);
  void Drop(int socket);

  EventLoop& loop_;
  Ledger& ledger_;
  const uint32_t ring_bytes_;
  const uint64_t began_ns_ = abi::BoottimeNs();
  AgentClock clock_ = AgentClock::Measure();
  std::vector<std::function<void(Producer&)>> on_new_;
  std::function<void(pid_t, const Tenant&)> on_missed_;
  std::map<std::string, Rota> rotas_;  // By account.
  double dropped_by_gone_ = 0;
  uint64_t next_look_ns_ = 0;    // At those that are to return.
  uint64_t next_notice_ns_ = 0;  // In the log, of an agent that was turned away.
  uint64_t next_look_for_ends_ns_ = 0;
  // All four by socket.
  std::map<int, uint64_t> return_deadlines_;
  std::map<int, Leaver> leavers_;
  std::map<int, Stranger> strangers_;
  std::map<int, std::unique_ptr<Producer>> producers_;
};

}  // namespace rocprofd::daemon
