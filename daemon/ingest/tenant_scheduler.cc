#include "daemon/ingest/tenant_scheduler.h"

#include <algorithm>
#include <utility>

#include "base/units.h"

namespace rocprofd::daemon {
namespace {

// A slice is short, since the other tenants wait for it and calls can fill their rings in a few
// milliseconds.
constexpr int64_t kSliceNs = 500 * kMicrosecond;

}  // namespace

TenantScheduler::Task::Task(TenantScheduler& scheduler, const Tenant& tenant, Run run)
    : account_(scheduler.accounts_[tenant.account()]),
      run_(std::move(run)),
      place_(account_.tasks.insert(account_.tasks.end(), this)) {
  Wake();
}

TenantScheduler::Task::~Task() { account_.tasks.erase(place_); }

void TenantScheduler::Task::Wake() { due_ns_ = account_.due_ns = 0; }

void TenantScheduler::Post(const Tenant& tenant, std::function<void()> work) {
  Account& account = accounts_[tenant.account()];
  account.posted.push_back(std::move(work));
  account.due_ns = 0;
}

void TenantScheduler::Tick() {
  const uint64_t now_ns = loop_.NowNs();
  for (auto& [name, account] : accounts_) {
    if (account.due_ns > now_ns) continue;
    account.balance_ns = std::min(account.balance_ns + kSliceNs, kSliceNs);
    if (account.balance_ns > 0) RunTurn(account, now_ns);
    // A debt is paid back in ticks, and outlives the tasks that made it.
    if (account.balance_ns < 0) account.due_ns = 0;
  }
  std::erase_if(accounts_, [](const auto& entry) {
    return entry.second.tasks.empty() && entry.second.due_ns == kNever;
  });
}

uint64_t TenantScheduler::DueNs() const {
  uint64_t due_ns = kNever;
  for (const auto& [name, account] : accounts_) due_ns = std::min(due_ns, account.due_ns);
  return due_ns;
}

// Each turn has at least one request and one task, so that a flood of either does not starve the
// other.
void TenantScheduler::RunTurn(Account& account, uint64_t now_ns) {
  const CpuBudget budget(account.balance_ns);
  auto run_posted = [&] {
    const std::function<void()> work = std::move(account.posted.front());
    account.posted.pop_front();
    work();
  };
  if (!account.posted.empty()) run_posted();
  std::list<Task*>& tasks = account.tasks;
  bool has_run_task = false;
  for (size_t left = tasks.size(); left > 0 && !tasks.empty(); --left) {
    Task& task = *tasks.front();
    const bool is_due = task.due_ns_ <= now_ns;
    if (is_due && std::exchange(has_run_task, true) && budget.IsSpent()) break;
    tasks.splice(tasks.end(), tasks, tasks.begin());
    if (!is_due) continue;
    task.due_ns_ = kNever;
    const uint64_t due_ns = task.run_(budget);
    task.due_ns_ = std::min(task.due_ns_, due_ns);  // It may have been woken meanwhile.
  }
  while (!account.posted.empty() && !budget.IsSpent()) run_posted();

  account.balance_ns = budget.RemainingNs();
  account.due_ns = account.posted.empty() ? kNever : 0;
  for (const Task* task : tasks) account.due_ns = std::min(account.due_ns, task->due_ns_);
}

}  // namespace rocprofd::daemon
