// rocprofd-vgpu: runs a command on a machine with virtual AMD GPUs. See docs/virtual-gpu.md.

#include <fcntl.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "virtual-gpu/counters/counts_rule.h"
#include "virtual-gpu/launcher/command.h"
#include "virtual-gpu/node/environment.h"
#include "virtual-gpu/node/files.h"
#include "virtual-gpu/node/kernel_event.h"
#include "virtual-gpu/node/kernel_rules.h"
#include "virtual-gpu/node/node.h"
#include "virtual-gpu/node/queue_behaviour.h"

namespace rocprofd::vgpu {
namespace {

namespace fs = std::filesystem;

constexpr int kUsageStatus = 2;
constexpr uint32_t kDefaultGpus = 1;
constexpr char kDefaultArchitecture[] = "gfx90a";
// The runtime, not the driver, chooses where a ring lies.
constexpr char kRingInVramVariable[] = "HSA_ALLOCATE_QUEUE_DEV_MEM";

struct Options {
  std::optional<uint32_t> gpus;
  std::optional<std::string> architecture;
  bool small_bar = false;
  bool ring_in_vram = false;
  std::string read_index = "running";
  std::string doorbell_ahead = "refuse";
  std::vector<std::string> counts;
  std::vector<std::string> kernel_times;
  std::vector<std::string> kernel_events;
  std::vector<std::string> rendezvous;
  std::vector<std::string> pc_weights;
  std::string node;
  std::string fabric;
  std::string log;
  std::vector<std::string> command;
};

// Accepts what `parse` does not throw on.
template <typename Parser>
CLI::Validator ParsedBy(Parser parse) {
  return CLI::Validator(
      [parse](const std::string& text) -> std::string {
        try {
          parse(text);
          return "";
        } catch (const std::invalid_argument& error) {
          return error.what();
        }
      },
      "");
}

// Adds an option that may be repeated, with one rule each time.
template <typename Rule>
void AddRules(CLI::App& app, const char* name, const char* form, std::vector<std::string>& rules,
              const char* help) {
  app.add_option(name, rules, help)
      ->type_name(form)
      ->allow_extra_args(false)
      ->check(ParsedBy(&Rule::Parse));
}

void DeclareOptions(CLI::App& app, Options& options) {
  app.add_option("--gpus", options.gpus, "Number of GPUs (default: 1, or what the node has)")
      ->check(CLI::Range(1U, kMaxGpus));
  app.add_option("--arch", options.architecture,
                 "gfx90a (the default), or gfx942 or gfx950 with 8 XCCs")
      ->check(ParsedBy(&FindArchitecture));
  app.add_flag("--small-bar", options.small_bar,
               "The host cannot map VRAM, as without resizable BAR");
  app.add_flag("--ring-in-vram", options.ring_in_vram,
               "Queues' rings lie in VRAM, on the runtimes that can put them there");
  app.add_option("--read-index", options.read_index,
                 "When the read index passes a packet: as it ends (running, the default), as it "
                 "starts (early), or after its signal has dropped (late)")
      ->type_name("WHEN")
      ->check(ParsedBy(&ParseReadIndex));
  app.add_option("--doorbell-ahead", options.doorbell_ahead,
                 "What a doorbell at or beyond the write index does: refuse (the default), run the "
                 "packets up to it, or wait for the index and another doorbell")
      ->type_name("WHAT")
      ->check(ParsedBy(&ParseDoorbellAhead));
  AddRules<KernelTimeRule>(
      app, "--kernel-time", "[REGEX=]TIME", options.kernel_times,
      "How long kernels run: a duration such as 1.5ms, forever, or kernarg. The first "
      "matching REGEX wins (default: 10us)");
  AddRules<CountsRule>(
      app, "--counts", "REGEX=EVENT:N,...", options.counts,
      "What the hardware counts in each dispatch of matching kernels: N in all, N/wave, "
      "or N+place in each instance of the event's block");
  AddRules<KernelEventRule>(
      app, "--kernel-event", "REGEX=EVENT", options.kernel_events,
      "What happens as a matching kernel is about to start: scratch, access, "
      "illegal-instruction, aperture-violation, trap, evict:TIME, page-fault:TIME, "
      "page-storm, unmap, throttle or reset");
  AddRules<RendezvousRule>(app, "--rendezvous", "REGEX=PEERS", options.rendezvous,
                           "Matching kernels end only once PEERS of them have started on the node");
  AddRules<PcWeightsRule>(
      app, "--pc-weights", "REGEX=OFFSET:WEIGHT,...", options.pc_weights,
      "How often the waves of matching kernels are at each byte offset in their code");
  app.add_option("--node", options.node, "Share GPUs with other commands given this directory")
      ->type_name("DIR");
  app.add_option("--fabric", options.fabric, "Rendezvous with other nodes given this directory")
      ->type_name("DIR");
  app.add_option("--log", options.log, "Append a line of JSON for every finished kernel")
      ->type_name("FILE");
  app.add_option("command", options.command, "The command to run, after --")->required();
  app.get_option("--ring-in-vram")->excludes("--small-bar");
  app.positionals_at_end();
}

void ExportLines(const char* variable, const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) text += line + "\n";
  setenv(variable, text.c_str(), /*replace=*/1);
}

void ExportLog(const std::string& log) {
  if (log.empty()) {
    unsetenv(kLogVariable);
    return;
  }
  OpenShared(log, O_WRONLY | O_APPEND);
  setenv(kLogVariable, fs::absolute(log).c_str(), /*replace=*/1);
}

void ExportFabric(const std::string& fabric) {
  if (fabric.empty()) {
    unsetenv(kFabricVariable);
    return;
  }
  MakeDirectories(fabric, kSharedDirectory);
  setenv(kFabricVariable, fs::absolute(fabric).c_str(), /*replace=*/1);
}

void ExportQueueBehaviour(const Options& options) {
  setenv(kReadIndexVariable, options.read_index.c_str(), /*replace=*/1);
  setenv(kDoorbellAheadVariable, options.doorbell_ahead.c_str(), /*replace=*/1);
  if (options.ring_in_vram) setenv(kRingInVramVariable, "1", /*replace=*/1);
}

void ExportPreload() {
  const fs::path prefix = fs::read_symlink("/proc/self/exe").parent_path().parent_path();
  std::string preload = prefix / "lib/librocprofd-vgpu.so";
  if (!fs::exists(preload)) throw std::runtime_error(preload + " is missing; build it");
  if (preload.find_first_of(" :") != std::string::npos) {
    throw std::runtime_error("LD_PRELOAD cannot name " + preload +
                             "; move it to a path without spaces or colons");
  }
  // Ours goes last: it stands in for the kernel, and sanitizers insist on being first.
  if (const char* existing = getenv("LD_PRELOAD"); existing && *existing) {
    preload.insert(0, std::string(existing) + ":");
  }
  setenv("LD_PRELOAD", preload.c_str(), /*replace=*/1);
}

void JoinNode(const fs::path& directory, const Options& options) {
  const Node node(directory);
  node.CreateIfAbsent(
      Hardware(FindArchitecture(options.architecture.value_or(kDefaultArchitecture)),
               options.gpus.value_or(kDefaultGpus), options.small_bar));
  const Hardware hardware = node.ReadHardware();
  const std::string architecture(hardware.architecture.name);
  if (options.gpus.value_or(hardware.gpus.size()) != hardware.gpus.size() ||
      options.architecture.value_or(architecture) != architecture ||
      (options.small_bar && !hardware.small_bar)) {
    throw std::invalid_argument(directory.string() + " was made with --gpus " +
                                std::to_string(hardware.gpus.size()) + " --arch " + architecture +
                                (hardware.small_bar ? " --small-bar" : " and no --small-bar") +
                                "; leave those flags out, or choose another --node");
  }
  if (options.ring_in_vram && hardware.small_bar) {
    throw std::invalid_argument(
        directory.string() +
        " was made with --small-bar, so the host could not write to a ring in VRAM");
  }
  setenv(kNodeVariable, directory.c_str(), /*replace=*/1);
}

[[noreturn]] void Launch(const Options& options) {
  ExportLines(kCountsVariable, options.counts);
  ExportLines(kKernelTimesVariable, options.kernel_times);
  ExportLines(kKernelEventsVariable, options.kernel_events);
  ExportLines(kRendezvousVariable, options.rendezvous);
  ExportLines(kPcWeightsVariable, options.pc_weights);
  ExportQueueBehaviour(options);
  ExportFabric(options.fabric);
  ExportLog(options.log);
  ExportPreload();
  if (!options.node.empty()) {
    JoinNode(fs::absolute(options.node), options);
    ExecCommand(options.command);
  }
  const fs::path directory =
      MakeUniqueDirectory(fs::absolute(fs::temp_directory_path()) / "rocprofd-vgpu-");
  JoinNode(directory, options);
  const int wait_status = SuperviseCommand(options.command);
  std::error_code still_in_use;  // By a process that the command left behind.
  fs::remove_all(directory, still_in_use);
  ExitLike(wait_status);
}

int Main(int argc, char** argv) {
  CLI::App app("Runs a command on virtual AMD GPUs, which time kernels but do not execute them.",
               "rocprofd-vgpu");
  Options options;
  DeclareOptions(app, options);
  // CLI11 would split an argument such as [1,2], so it sees nothing past the command's name.
  char** const end = argv + argc;
  char** const dashes = std::find(argv, end, std::string_view("--"));
  char** const arguments = end - dashes > 2 ? dashes + 2 : end;
  try {
    app.parse(static_cast<int>(arguments - argv), argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? EXIT_SUCCESS : kUsageStatus;
  }
  options.command.insert(options.command.end(), arguments, end);
  Launch(options);
}

}  // namespace
}  // namespace rocprofd::vgpu

int main(int argc, char** argv) {
  try {
    return rocprofd::vgpu::Main(argc, argv);
  } catch (const std::invalid_argument& error) {
    fprintf(stderr, "rocprofd-vgpu: %s\n", error.what());
    return rocprofd::vgpu::kUsageStatus;
  } catch (const std::exception& error) {
    fprintf(stderr, "rocprofd-vgpu: %s\n", error.what());
    return EXIT_FAILURE;
  }
}
