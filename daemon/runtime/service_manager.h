// Tells systemd how the daemon is. Under anything else it does nothing. main() owns it, on the
// event loop's thread.
#pragma once

#include <cstdint>
#include <string_view>

namespace rocprofd::daemon {

class ServiceManager {
 public:
  ServiceManager();

  // `systemctl status` shows `status`.
  static void SayReady(std::string_view status);
  static void SayReloading();
  static void SayStopping();

  // Tells systemd's watchdog that the loop still runs. Returns when it is due again.
  uint64_t Tick(uint64_t now_ns);

 private:
  uint64_t period_ns_ = 0;
  uint64_t due_ns_ = ~uint64_t{0};
};

}  // namespace rocprofd::daemon
