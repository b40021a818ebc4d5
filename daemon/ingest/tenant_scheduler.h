// Shares the event loop's CPU time equally among tenants. main() owns it, on the loop's thread. All
// that the loop does for a tenant runs through it: reading their agents, running their sessions and
// answering their requests. So more processes or more sessions buy nobody more time.
//
// At each tick every tenant with something due gets the same slice, and one who has overspent sits
// out until that is paid back. Ticks follow each other at once while anybody waits, so a tenant who
// is alone has the whole loop.
#pragma once

#include <deque>
#include <functional>
#include <future>
#include <list>
#include <map>
#include <string>

#include "daemon/host/tenant.h"
#include "daemon/runtime/cpu_budget.h"
#include "daemon/runtime/event_loop.h"

namespace rocprofd::daemon {

class TenantScheduler {
  struct Account;

 public:
  // Recurring work of one tenant, for as long as this lives. It is due at once when it is made.
  class Task {
   public:
    // Returns when it is due again. It should return soon once the budget is spent, and must not
    // destroy its own Task.
    using Run = std::function<uint64_t(const CpuBudget&)>;

    Task(TenantScheduler& scheduler, const Tenant& tenant, Run run);
    ~Task();
    Task(const Task&) = delete;
    Task& operator=(const Task&) = delete;

    void Wake();

   private:
    friend class TenantScheduler;

    Account& account_;
    const Run run_;
    const std::list<Task*>::iterator place_;
    uint64_t due_ns_ = 0;
  };

  explicit TenantScheduler(EventLoop& loop) : loop_(loop) {}

  // Runs `work` once, in the tenant's next turn.
  void Post(const Tenant& tenant, std::function<void()> work);
  // Runs `function` in the tenant's next turn, and waits for the result. The loop's own thread must
  // not call this.
  template <typename Function>
  auto Call(const Tenant& tenant, Function function) {
    auto post = [&](std::function<void()> work) {
      loop_.Post([this, tenant, work = std::move(work)] { Post(tenant, work); });
    };
    return PostAndWait(post, std::move(function));
  }

  // Gives each tenant one turn.
  void Tick();
  uint64_t DueNs() const;

 private:
  struct Account {
    std::deque<std::function<void()>> posted;
    std::list<Task*> tasks;  // The task whose turn is next comes first.
    uint64_t due_ns = 0;
    int64_t balance_ns = 0;
  };

  void RunTurn(Account& account, uint64_t now_ns);

  EventLoop& loop_;
  std::map<std::string, Account> accounts_;
};

}  // namespace rocprofd::daemon
