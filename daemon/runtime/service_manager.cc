#include "daemon/runtime/service_manager.h"

#include <systemd/sd-daemon.h>

#include "base/text.h"
#include "base/units.h"

namespace rocprofd::daemon {
namespace {

constexpr uint64_t kFeedingsPerTimeout = 3;

void Say(const char* state) { sd_notify(/*unset_environment=*/0, state); }

}  // namespace

ServiceManager::ServiceManager() {
  if (uint64_t timeout_us = 0; sd_watchdog_enabled(/*unset_environment=*/0, &timeout_us) > 0) {
    period_ns_ = timeout_us * kMicrosecond / kFeedingsPerTimeout;
    due_ns_ = 0;
  }
}

void ServiceManager::SayReady(std::string_view status) {
  Say(("READY=1\nSTATUS=" + Printable(status)).c_str());
}

void ServiceManager::SayReloading() { Say("RELOADING=1"); }
void ServiceManager::SayStopping() { Say("STOPPING=1"); }

uint64_t ServiceManager::Tick(uint64_t now_ns) {
  if (now_ns >= due_ns_) {
    Say("WATCHDOG=1");
    due_ns_ = now_ns + period_ns_;
  }
  return due_ns_;
}

}  // namespace rocprofd::daemon
