// What all the parts that run on the event loop work with. main() owns these, and they outlive
// every process and session.
#pragma once

#include "daemon/config/options.h"
#include "daemon/host/ledger.h"
#include "daemon/ingest/agent_clock.h"
#include "daemon/ingest/tenant_scheduler.h"
#include "daemon/runtime/event_loop.h"

namespace rocprofd::daemon {

struct Services {
  Services(const Options& chosen, const Clock& clock, AgentClock agents)
      : options(chosen), loop(clock), agent_clock(std::move(agents)) {}

  // The queue of the disk's workers for one tenant's files.
  Workers::Queue DiskOf(const Tenant& tenant) { return disk.QueueNamed(tenant.account()); }

  const Options& options;
  EventLoop loop;
  Ledger ledger{options.quotas};
  TenantScheduler scheduler{loop};
  AgentClock agent_clock;
  Workers disk;
};

}  // namespace rocprofd::daemon
