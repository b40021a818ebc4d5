#include "daemon/flight/agentless_processes.h"

#include <algorithm>

#include "daemon/node/gpu_processes.h"

namespace rocprofd::daemon {
namespace {

constexpr int kMaxEndedPerAccount = 64;

}  // namespace

void AgentlessProcesses::Look(const Producers& producers, uint64_t now_ns,
                              absl::FunctionRef<bool(const ProgramId&)> was_recorded,
                              absl::FunctionRef<void(const Tenant&)> on_forgotten) {
  std::erase_if(ended_, [&](const LostProcess& one) { return one.kept_until_ns <= now_ns; });
  for (auto next = running_.begin(); next != running_.end();) {
    auto& [lost, watch] = next->second;
    if (!watch->Look() && !lost.identity.program().WasReplaced()) {
      ++next;
      continue;
    }
    const Tenant& owner = lost.identity.tenant;
    auto is_theirs = [&](const LostProcess& one) {
      return one.identity.tenant.SharesLimitsWith(owner);
    };
    if (!was_recorded(lost.identity.program())) {
      if (std::ranges::count_if(ended_, is_theirs) == kMaxEndedPerAccount) {
        ended_.erase(std::ranges::find_if(ended_, is_theirs));
        on_forgotten(owner);
      }
      lost.death = watch->death();
      lost.kept_until_ns = now_ns + std::min(keep_ns_, kNever - now_ns);
      ended_.push_back(std::move(lost));
    }
    next = running_.erase(next);
  }

  auto is_news = [&](pid_t pid) { return !running_.contains(pid) && !GpusOfProcess(pid).empty(); };
  for (const ProcessIdentity& identity : producers.WithoutAgent(is_news)) {
    running_[identity.id.pid] = {
        {.identity = identity, .process = DescribeWithoutAgent(identity), .gap = v1::GAP_NO_AGENT},
        std::make_unique<EndWatch>(identity.id)};
  }
}

void AgentlessProcesses::OnAgent(const ProgramId& program) {
  const auto found = running_.find(program.process.pid);
  if (found != running_.end() && found->second.lost.identity.program() == program)
    running_.erase(found);
}

}  // namespace rocprofd::daemon
