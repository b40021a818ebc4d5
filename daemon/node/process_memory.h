#pragma once

#include <cstdint>
#include <string>

#include "base/units.h"
#include "daemon/tenants/tenant.h"

namespace rocprofd::daemon {

// Reads one of the files in /proc that need a process's memory: cmdline, environ or maps. The
// kernel may keep such a reader for ever, behind a hung driver or a page that the process's owner
// serves. So this gives up after `patience_ns`, and then tries no file of that tenant's for a
// while. Empty if there is no answer. For any thread.
std::string ReadProcessMemory(const std::string& path, const Tenant& owner, size_t limit,
                              uint64_t patience_ns = 1500 * kMillisecond);

}  // namespace rocprofd::daemon
