#include "virtual-gpu/device/dispatch_log.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <cstring>
#include <limits>

#include "virtual-gpu/device/fault.h"

namespace rocprofd::vgpu {

std::string QuoteJson(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (static_cast<unsigned char>(c) < ' ') {
      std::array<char, sizeof "\\u0000"> escape;
      snprintf(escape.data(), escape.size(), "\\u%04x", static_cast<unsigned char>(c));
      quoted += escape.data();
    } else {
      if (c == '"' || c == '\\') quoted += '\\';
      quoted += c;
    }
  }
  return quoted + '"';
}

DispatchLog::DispatchLog(const char* path)
    : file_(path ? OpenShared(path, O_WRONLY | O_APPEND) : ScopedFd(-1)), pid_(getpid()) {}

void DispatchLog::Append(const Entry& entry) {
  if (file_.get() < 0) return;
  line_.clear();
  AppendNumber(R"({"pid":)", pid_);
  AppendNumber(R"(,"gpu_id":)", entry.gpu_id);
  AppendNumber(R"(,"queue_id":)", entry.queue_id);
  line_.append(R"(,"kernel":)").append(entry.quoted_kernel);
  AppendNumber(R"(,"start_ns":)", entry.start_ns);
  AppendNumber(R"(,"end_ns":)", entry.end_ns);
  AppendNumber(R"(,"grid":[)", entry.packet.grid_size_x);
  AppendNumber(",", entry.packet.grid_size_y);
  AppendNumber(",", entry.packet.grid_size_z);
  AppendNumber(R"(],"workgroup":[)", entry.packet.workgroup_size_x);
  AppendNumber(",", entry.packet.workgroup_size_y);
  AppendNumber(",", entry.packet.workgroup_size_z);
  line_.append(R"(],"internal":)").append(entry.internal ? "true" : "false").append("}\n");
  const ssize_t written = write(file_.get(), line_.data(), line_.size());
  if (written != std::ssize(line_)) {
    Fault("cannot write the log: %s", strerror(written < 0 ? errno : ENOSPC));
  }
}

void DispatchLog::AppendNumber(std::string_view prefix, uint64_t value) {
  std::array<char, std::numeric_limits<uint64_t>::digits10 + 1> digits;
  line_.append(prefix).append(digits.data(),
                              std::to_chars(digits.begin(), digits.end(), value).ptr);
}

}  // namespace rocprofd::vgpu
