#include "client/cli/flags/session_flags.h"

#include <set>

#include "client/cli/captures/capture_actions.h"
#include "client/cli/flags/declarations.h"
#include "client/cli/flags/rocprofv3_flags.h"

namespace rocprofd::cli {
namespace {

constexpr char kWho[] =
    "Whose records (by default, all your processes, also those that start later)";
constexpr char kWhat[] =
    "What to record (by default, kernels, copies, markers and collectives; =no turns one off)";
constexpr char kWhen[] = "When";
constexpr char kBuffers[] = "Buffers";

void AddTraceFlags(CLI::App& command, SessionOptions& options) {
  for (const TraceSwitch& trace : TraceSwitches()) {
    auto set = [&options, name = trace.name](int64_t on) { options.switches[name] = on > 0; };
    command.add_flag_function(trace.short_flag + "--" + trace.name + "-trace", set, trace.help)
        ->group(kWhat);
  }
  AddList(command, "--operations", options.operations, "Only these calls; * matches anything")
      ->type_name("NAME,...")
      ->group(kWhat);
  AddList(command, "--exclude-operations", options.excluded_operations,
          "All calls but these; * matches anything")
      ->type_name("NAME,...")
      ->group(kWhat);
  command.add_flag("--arguments", options.arguments, "The arguments of calls")->group(kWhat);
  command
      .add_option("--kernel-include-regex", options.kernel_include_regex,
                  "Only kernels whose name has this")
      ->type_name("RE2")
      ->group(kWhat);
  command
      .add_option("--kernel-exclude-regex", options.kernel_exclude_regex,
                  "No kernels whose name has this")
      ->type_name("RE2")
      ->group(kWhat);
  AddRepeatable(command, "--kernel-iteration-range", options.kernel_iterations,
                "Only these dispatches of each kernel, such as 1,5-8,100-")
      ->type_name("RANGES")
      ->group(kWhat);
}

void AddSamplingFlags(CLI::App& command, SamplingOptions& options) {
  for (CLI::Option* option : {
           command.add_flag("--pc-sampling,--pc-sampling-beta-enabled", options.enabled,
                            "Sample where waves are, by the best method there is"),
           command
               .add_option("--pc-sampling-method", options.method,
                           "stochastic, host_trap, debugfs or pci_bar")
               ->type_name("METHOD"),
           command
               .add_option("--pc-sampling-unit", options.unit,
                           "time for host_trap, cycles for stochastic")
               ->type_name("UNIT"),
           command
               .add_option("--pc-sampling-interval", options.interval,
                           "In microseconds (1000) or cycles (1048576)")
               ->type_name("N"),
       }) {
    option->group("PC sampling");
  }
}

void AddThreadTraceFlags(CLI::App& command, ThreadTraceOptions& options) {
  constexpr char kGroup[] = "Thread trace";
  command
      .add_flag("--att,--advanced-thread-trace", options.wanted,
                "Trace the waves and instructions of each chosen kernel's first dispatch")
      ->group(kGroup);
  CLI::Option* counters =
      AddRepeatable(command, "--att-perfcounters", options.counters,
                    "Up to 8 SQ counters, each NAME or ID with an optional :SIMD_MASK")
          ->type_name("LIST");
  CLI::Option* period =
      AddNumber(command, "--att-perfcounter-ctrl", options.counter_period, "Their period, 1 to 32");
  for (CLI::Option* option : {
           command
               .add_option("--att-mode", options.mode,
                           "Chosen dispatches, or all that runs during the session (dispatch)")
               ->transform(CLI::IsMember({"dispatch", "device"}, CLI::ignore_case)),
           AddNumber(command, "--att-target-cu", options.target_cu,
                     "The CU, or RDNA's WGP, to trace in detail (1)"),
           AddNumber(command, "--att-shader-engine-mask", options.shader_engine_mask,
                     "The engines to trace (0x1)"),
           AddNumber(command, "--att-simd-select", options.simd_select,
                     "A mask on gfx9 (0xF), an index on RDNA (0)"),
           AddSize(command, "--att-buffer-size", options.buffer_bytes,
                   "VRAM for all engines together (256MB)"),
           counters,
           period,
           AddNumber(command, "--att-activity", options.activity_period,
                     "The viewer's summary counters, with this period")
               ->excludes(counters, period),
           command.add_flag("--att-serialize-all", options.serialize_all,
                            "Let no other kernel run beside a traced one"),
           AddDuration(command, "--att-serialize-timeout", options.serialize_timeout_ns,
                       "How long a dispatch may be held back for its turn (5s)"),
           AddNumber(
               command, "--att-max-traces", options.max_traces,
               "Stop after this many; without --duration, as many as there are chosen iterations"),
       }) {
    option->group(kGroup)->each([&options](const std::string&) { options.wanted = true; });
  }
}

void AddCountingFlags(CLI::App& command, CountingOptions& options) {
  for (CLI::Option* option : {
           AddRepeatable(command, "--pmc", options.names,
                         "Count these; `rocprofctl counters` lists them. Also 'NAME=FORMULA'")
               ->type_name("NAME"),
           command.add_flag("--roofline", options.roofline,
                            "Count what tells each kernel's FLOP/s, bandwidth and bound"),
           AddForHelp(command, "-i,--input", "rocprofv3's input file: text, YAML or JSON")
               ->type_name("FILE"),
           command
               .add_option("-E,--extra-counters", options.definitions_file,
                           "Your own definitions, in the YAML of ROCm's")
               ->type_name("FILE"),
           command
               .add_option("--pmc-mode", options.mode,
                           "For each chosen dispatch, or for whole GPUs over time (dispatch)")
               ->transform(CLI::IsMember({"dispatch", "device"}, CLI::ignore_case)),
           AddDuration(command, "--pmc-interval", options.interval_ns,
                       "Between the readings of a whole GPU (100ms)"),
           AddNumber(command, "--pmc-group-interval", options.turn_length,
                     "Dispatches or readings in each group's turn, if there are several (1)"),
           AddDuration(command, "--pmc-serialize-timeout", options.serialize_timeout_ns,
                       "How long a dispatch may be held back for its turn (5s)"),
           AddNumber(command, "--pmc-max-dispatches", options.max_dispatches,
                     "Stop after counting this many"),
       }) {
    option->group("Hardware counters");
  }
  // Each line or job of an input file becomes one use of this hidden flag.
  AddRepeatable(command, "--pmc-group", options.groups)->group("");
}

void AddBufferFlags(CLI::App& command, SessionOptions& options) {
  AddSize(command, "--buffer-size", options.buffer_bytes, "In compressed bytes (256MB)")
      ->group(kBuffers);
  AddSize(command, "--watermark", options.watermark_bytes,
          "Followers get a batch after this many bytes of records; 0 at once (1MB)")
      ->group(kBuffers);
  command
      .add_option("--policy", options.policy,
                  "When full: lossless spills up to the disk quota, ring keeps the newest, "
                  "discard keeps the oldest (lossless)")
      ->type_name("POLICY")
      ->group(kBuffers);
  AddRepeatable(command, "--buffer", options.buffers,
                "Gives some kinds a buffer of their own, such as hsa,hip,size=64MB,policy=ring")
      ->type_name("SETTINGS")
      ->group(kBuffers);
}

}  // namespace

std::vector<CLI::Option*> AddOutputFlags(CLI::App& command, OutputOptions& options) {
  auto refuse_theirs = [](const std::string& format) {
    const std::string_view advice = AdviceForFormat(format);
    return advice.empty() ? ""
                          : "rocprofd lacks rocprofv3's " + format + "; " + std::string(advice);
  };
  return {
      command
          .add_option("-o,--output,--output-file", options.name,
                      "The capture (%hostname%-%pid%.rocap); with -d or -f, what all names begin "
                      "with. It may have %rank%, %job%, %env{NAME}% and more")
          ->type_name("FILE"),
      command.add_option("-d,--output-directory", options.directory, "The folder for all output")
          ->type_name("DIR"),
      AddList(command, "-f,--output-format", options.formats,
              "Also export the capture in these formats")
          ->transform(CLI::IsMember(ExportFormats(), CLI::ignore_case))
          ->transform(CLI::Validator(refuse_theirs, ""))
          ->type_name("FORMAT"),
      command.add_flag("-S,-D,--stats,--summary,--summary-per-domain", options.stats,
                       "Print the report on standard error at the end")};
}

void AddWhoFlags(CLI::App& command, SessionOptions& options) {
  command.add_option("-p,--pid", options.pids, "These processes")
      ->delimiter(',')
      ->check(Positive())
      ->type_name("PID,...")
      ->group(kWho);
  command.add_option("--job", options.job, "The processes of this Slurm job")
      ->type_name("ID")
      ->group(kWho);
  command.add_option("--pod", options.pod, "The processes of this pod, by name or uid")
      ->type_name("[NAMESPACE/]NAME")
      ->group(kWho);
  command.add_option("--gpu", options.gpus, "These GPUs, each by index, id, PCI address or UUID")
      ->delimiter(',')
      ->type_name("GPU,...")
      ->group(kWho);
  command.add_option("--name", options.name_regex, "Processes whose command line has this")
      ->type_name("RE2")
      ->group(kWho);
}

void AddSnapshotFlags(CLI::App& command, SessionOptions& options) {
  AddWhoFlags(command, options);
  AddTraceFlags(command, options);
  // The other flags are hidden but accepted, so that the daemon can say why it has no such records.
  const std::set<std::string> shown = {
      "--kernel-trace", "--memory-copy-trace",    "--marker-trace",        "--scratch-memory-trace",
      "--kfd-trace",    "--kernel-include-regex", "--kernel-exclude-regex"};
  for (CLI::Option* option : command.get_options()) {
    if (option->get_group() == kWho) {
      option->group("Whose records (by default, all your processes, also those that have ended)");
    } else if (option->get_group() == kWhat) {
      option->group(shown.contains(option->get_name()) ? "What to save (by default, all)" : "");
    }
  }
}

void AddWhatFlags(CLI::App& command, SessionOptions& options) {
  AddTraceFlags(command, options);
  AddCountingFlags(command, options.counting);
  AddSamplingFlags(command, options.sampling);
  AddThreadTraceFlags(command, options.thread_trace);
  CLI::Option* delay =
      AddDuration(command, "--delay", options.delay_ns, "Begin after this time")->group(kWhen);
  command
      .add_option("--start-at", options.start_unix_ns,
                  "Begin at a time such as 2026-12-25T14:00:00Z")
      ->transform(Parsed(ParseTime))
      ->type_name("TIME")
      ->excludes(delay)
      ->group(kWhen);
  AddDuration(command, "--duration", options.duration_ns, "Stop after this time")->group(kWhen);
  command
      .add_flag("--wait-for-lease", options.wait_for_lease,
                "If a GPU is being profiled in another way, begin when that ends")
      ->group(kWhen);
  AddBufferFlags(command, options);
}

}  // namespace rocprofd::cli
