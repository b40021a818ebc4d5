// Tells this boot from others, whose pids and times mean nothing now. Any thread may ask for it.
#pragma once

#include <absl/strings/ascii.h>

#include <string>

#include "base/files.h"

namespace rocprofd::daemon {

// Only the first call reads /proc.
inline const std::string& BootId() {
  static const std::string kId(
      absl::StripAsciiWhitespace(ReadFile("/proc/sys/kernel/random/boot_id").value_or("unknown")));
  return kId;
}

}  // namespace rocprofd::daemon
