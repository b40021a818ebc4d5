#include "virtual-gpu/sqtt/trace_log.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "virtual-gpu/device/fault.h"
#include "virtual-gpu/node/environment.h"
#include "virtual-gpu/node/files.h"

namespace rocprofd::vgpu {
namespace {

// Computes zlib's checksum. A preloaded library cannot link zlib itself.
uint32_t Crc32(std::span<const std::byte> bytes) {
  static constexpr auto kTable = [] {
    std::array<uint32_t, 256> table{};
    for (uint32_t byte = 0; byte < table.size(); ++byte) {
      uint32_t crc = byte;
      for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
      table[byte] = crc;
    }
    return table;
  }();
  uint32_t crc = ~0U;
  for (const std::byte byte : bytes) {
    crc = crc >> 8 ^ kTable[(crc ^ std::to_integer<uint32_t>(byte)) & 0xff];
  }
  return ~crc;
}

}  // namespace

void LogTrace(const LoggedTrace& trace) {
  const char* dispatch_log = getenv(kLogVariable);
  if (!dispatch_log) return;
  std::string line = "{";
  const auto add = [&](const char* key, uint64_t value) {
    line.append("\"").append(key).append("\":").append(std::to_string(value)).append(",");
  };
  add("pid", getpid());
  add("gpu_id", trace.gpu_id);
  add("shader_engine", trace.shader_engine);
  add("capacity", trace.capacity);
  add("size", trace.bytes.size());
  add("crc32", Crc32(trace.bytes));
  add("waves", trace.waves);
  line.append(R"("full":)").append(trace.full ? "true" : "false").append(R"(,"kernels":[)");
  for (const std::string& kernel : trace.quoted_kernels) {
    line.append(line.ends_with('[') ? "" : ",").append(kernel);
  }
  line += "]}\n";
  const ScopedFd file = OpenShared(std::string(dispatch_log) + ".sqtt", O_WRONLY | O_APPEND);
  if (write(file.get(), line.data(), line.size()) != std::ssize(line)) {
    Fault("cannot write the thread-trace log");
  }
}

}  // namespace rocprofd::vgpu
