// Reads a process's command line, environment or mappings, on any thread but the event loop's.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/units.h"
#include "daemon/host/tenant.h"

namespace rocprofd::daemon {

// Reads one of the files in /proc that need a process's memory: cmdline, environ or maps. The
// kernel may keep such a reader for ever, behind a hung driver or a page that the process's owner
// serves. So this gives up after `timeout_ns`, and does not try that file again while the first
// read hangs. The result is empty if there is no answer.
std::string ReadProcessMemory(const std::string& path, const Tenant& owner, size_t limit,
                              uint64_t timeout_ns = 1500 * kMillisecond);

// Reads the start of a process's environment in that way, with a shorter timeout.
std::string ReadEnvironment(pid_t pid, const Tenant& owner);

// Returns the value of a variable in the text of /proc/PID/environ, if the variable is set.
std::optional<std::string> FindVariable(const std::string& environment, const std::string& name);

}  // namespace rocprofd::daemon
