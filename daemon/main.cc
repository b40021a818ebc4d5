#include <unistd.h>

#include <bit>
#include <cstdio>

#include "base/flags.h"
#include "base/text.h"
#include "daemon/daemon.h"
#include "rocprofd/abi/control.h"
#include "rocprofd/abi/shared_memory.h"

namespace rocprofd::daemon {
namespace {

constexpr int kExitFailed = 1;
constexpr int kExitUsage = 2;

std::string DefaultStateDirectory() {
  const char* state_home = std::getenv("XDG_STATE_HOME");
  const char* home = std::getenv("HOME");
  if (geteuid() != 0 && state_home != nullptr) return std::string(state_home) + "/rocprofd";
  if (geteuid() != 0 && home != nullptr) return std::string(home) + "/.local/state/rocprofd";
  return "/var/lib/rocprofd";
}

absl::StatusOr<uint64_t> ParseRingSize(std::string_view text) {
  ASSIGN_OR_RETURN(const uint64_t bytes, ParseSize(text));
  if (std::has_single_bit(bytes) && bytes >= abi::kMinRingBytes && bytes <= kGB) return bytes;
  return absl::InvalidArgumentError("a ring's size is a power of two from 512KB to 1GB");
}

void AddThreadTraceFlags(CLI::App& app, ThreadTraceOptions& options) {
  auto set_packets = [&options](const std::string& name) {
    if (name == "builtin") options.packets = abi::PacketSource::kBuiltin;
  };
  app.add_option_function<std::string>(
         "--att-packets", set_packets,
         "Whose commands start a thread trace: AMD's library's, or ours for gfx9 (aqlprofile)")
      ->transform(CLI::IsMember({"aqlprofile", "builtin"}, CLI::ignore_case))
      ->envname("ROCPROFD_ATT_PACKETS");
  AddDuration(app, "--att-max-lease", options.max_lease_ns,
              "How long a thread trace may keep a GPU's trace hardware (10min)")
      ->check(CLI::Range(kMillisecond, 365 * kDay).description(""));
  AddSize(app, "--att-vram-reserve", options.vram_reserve_bytes,
          "The VRAM that a trace buffer must leave free (1GB)");
  app.add_flag("--att-on-shared-gpus", options.on_shared_gpus,
               "Allow thread trace on a GPU that another tenant is using, which can stall them");
}

int Main(int argc, char** argv) {
  Options options{.runtime_dir = abi::kDefaultRuntimeDir, .state_dir = DefaultStateDirectory()};
  CLI::App app("The profiler daemon of a node with AMD GPUs.", "rocprofd");
  app.set_version_flag("--version", "rocprofd " ROCPROFD_VERSION);
  app.add_option("--runtime-dir", options.runtime_dir, "Where agents and clients find the sockets")
      ->envname(abi::kRuntimeDirVariable)
      ->type_name("DIR")
      ->capture_default_str();
  app.add_option("--state-dir", options.state_dir, "Where sessions are stored")
      ->type_name("DIR")
      ->capture_default_str();
  AddSize(app, "--disk-quota", options.quotas.everyone.disk_bytes,
          "What each user's sessions may store (16GB)");
  AddDuration(app, "--retention", options.retention_ns, "How long a finished session is kept (7d)");
  app.add_option("--ring-size", options.ring_bytes, "Shared memory for each recording thread (8MB)")
      ->transform(Parsed(ParseRingSize))
      ->type_name("SIZE");
  app.add_flag("--allow-kfd-sampling", options.allow_kfd_sampling,
               "Offer host-trap and stochastic PC sampling, a beta that can freeze a GPU");
  app.add_flag("--allow-bar-sampling", options.allow_bar_sampling,
               "Offer PC sampling through the PCI BAR, which races the driver");
  app.add_option("--sampling-cpu-percent", options.sampling_cpu_percent,
                 "Of one core, for reading each sampled GPU's wave registers (2)")
      ->check(CLI::Range(0.1, 100.0));
  AddThreadTraceFlags(app, options.thread_trace);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kExitUsage;
  }

  const absl::Status status = RunDaemon(options);
  if (!status.ok()) std::fprintf(stderr, "rocprofd: %s\n", Printable(MessageOf(status)).c_str());
  return status.ok() ? 0 : kExitFailed;
}

}  // namespace
}  // namespace rocprofd::daemon

// NOLINTNEXTLINE(bugprone-exception-escape): a daemon that cannot go on should leave a core.
int main(int argc, char** argv) { return rocprofd::daemon::Main(argc, argv); }
