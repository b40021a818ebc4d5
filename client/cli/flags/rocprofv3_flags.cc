#include "client/cli/flags/rocprofv3_flags.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fnmatch.h>

#include <span>
#include <string>

namespace rocprofd::cli {
namespace {

struct Advice {
  const char* names;  // Spaces separate the names, and a * matches anything.
  const char* text;
};

constexpr Advice kFlags[] = {
    {"--spm --spm-*", "--pmc-mode device counts for a whole GPU over time"},
    {"--replay-mode --kernel-replay-*",
     "leave it out: groups of counters take turns over each kernel's dispatches"},
    {"-L --list-avail --list-metrics", "use `rocprofctl counters`"},
    {"--doctor", "use `rocprofctl doctor`"},
    {"-p --pid --attach",
     "use `rocprofctl session start --pid PID --wait -o FILE`, for a process that was started with "
     "`rocprofctl exec`"},
    {"--attach-duration-msec", "give `session start` a --duration, such as --duration 1000ms"},
    {"--attach-children", "give `session start` each --pid, or a --job or --name"},
    {"--attach-sync-output --process-sync",
     "leave it out: the output is whole when rocprofctl ends"},
    {"--kfd-*-trace", "--kfd-trace records all of the driver's events"},
    {"--hip-compiler-trace --hip-event-trace", "--hip-trace records the runtime's calls"},
    {"--hip-graph-trace", "--kernel-trace gives each dispatch its graph and its node"},
    {"--hsa-finalizer-trace", "leave it out: the runtime no longer has a finalizer"},
    {"--rocdecode-trace --rocjpeg-trace --rocshmem-trace --hipfile-trace",
     "--hip-trace records the calls that the library makes"},
    {"--ompt-trace", "--kernel-trace and --hsa-trace record what OpenMP offloads"},
    {"--kokkos-trace", "--marker-trace records ROCTx ranges"},
    {"--selected-regions --selected-regions-ref-count",
     "begin the program with roctxProfilerPause(0), which every session honours"},
    {"-P --collection-period --collection-period-unit",
     "use --delay and --duration, as in --delay 5s --duration 500ms; a session has one period"},
    {"--profile-mpi-ranks",
     "record all ranks with -o %rank%.rocap, or choose some afterwards with `report --rank`"},
    {"--mpi-world-rank-variable --mpi-world-size-variable", "set RANK and WORLD_SIZE"},
    {"--kernel-rename", "--marker-trace --stats gives the time of kernels by marker range"},
    {"-M --mangled-kernels -T --truncate-kernels",
     "leave it out: --output-format rocpd has each kernel's mangled and demangled name"},
    {"--summary-groups -u --summary-units", "use --stats, or `rocprofctl report --json`"},
    {"--summary-output-file", "use `rocprofctl report CAPTURE > FILE`"},
    {"--group-by-queue", "give it to `rocprofctl export -f pftrace`"},
    {"-A --agent-index",
     "leave it out: exports number agents as the driver does, which is absolute"},
    {"--output-config", "leave it out: the capture has its settings, and --json prints them"},
    {"--minimum-output-data", "leave it out: an empty capture gives the exit status 3"},
    {"--perfetto-*", "leave it out: --buffer-size and --policy set a session's buffer"},
    {"--log-level", "set ROCPROFD_AGENT_LOG=1 to hear from the agent"},
    {"--preload", "set LD_PRELOAD, which is kept"},
    {"--rocm-root --sdk-version --sdk-soversion",
     "leave it out: the agent works with whichever ROCm the program loads"},
    {"--disable-signal-handlers", "leave it out: the agent installs no signal handler"},
    {"--att-gpu-index", "use `session start --gpu`, or set ROCR_VISIBLE_DEVICES"},
    {"--att-library-path", "set ROCPROF_ATT_LIBRARY_PATH, which --output-format att then uses"},
    {"--att-consecutive-kernels --att-no-intercept",
     "--att-mode device traces all that runs, and --kernel-iteration-range several dispatches"},
    {"--att-resource-mode --att-perfcounter-target-only --att-no-detail",
     "leave it out; `rocprofctl run --help` lists the settings of thread trace"},
};

constexpr Advice kFormats[] = {
    {"json", "chrome is JSON for timelines and TraceLens, and rocpd has all the tables"},
    {"otf2", "pftrace and chrome are timelines"},
};

std::string_view Find(std::span<const Advice> table, const std::string& name) {
  for (const Advice& advice : table) {
    for (const absl::string_view pattern : absl::StrSplit(advice.names, ' ')) {
      if (fnmatch(std::string(pattern).c_str(), name.c_str(), 0) == 0) return advice.text;
    }
  }
  return {};
}

}  // namespace

std::string_view AdviceForFlag(std::string_view flag) { return Find(kFlags, std::string(flag)); }

std::string_view AdviceForFormat(std::string_view format) {
  return Find(kFormats, absl::AsciiStrToLower(std::string(format)));
}

}  // namespace rocprofd::cli
