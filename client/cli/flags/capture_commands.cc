// Declares the commands that read captures.

#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>

#include <cmath>
#include <memory>

#include "client/cli/captures/annotate.h"
#include "client/cli/captures/att_inspect.h"
#include "client/cli/captures/capture_actions.h"
#include "client/cli/captures/merge.h"
#include "client/cli/captures/query.h"
#include "client/cli/flags/declarations.h"

namespace rocprofd::cli {
namespace {

void AddFilterFlags(CLI::App& app, analysis::FilterOptions& filter) {
  for (CLI::Option* option : {
           AddDuration(app, "--from", filter.from_ns, "Start this long after the first event"),
           AddDuration(app, "--to", filter.to_ns, "Stop this long after the first event"),
           AddList(app, "--pid", filter.pids, "Only these processes"),
           AddList(app, "--rank", filter.ranks, "Only these ranks"),
           AddList(app, "--gpu", filter.gpus,
                   "Only these GPUs: index, gpu_id, PCI address or UUID"),
           app.add_option("--kernel,--kernel-include-regex", filter.kernel_include_regex,
                          "Only kernels whose name matches")
               ->type_name("REGEX"),
           app.add_option("--kernel-exclude-regex", filter.kernel_exclude_regex,
                          "No kernels whose name matches")
               ->type_name("REGEX"),
       }) {
    option->group("Filters");
  }
}

void AddAtt(CLI::App& app, Commands& commands) {
  auto paths = std::make_shared<std::vector<std::string>>();
  CLI::App& att =
      *app.add_subcommand("att", "Read thread traces")->require_subcommand(1)->fallthrough();
  commands
      .Add(att, "inspect", "Count the tokens and waves of gfx9 thread traces",
           [paths](const Globals& globals) { return RunAttInspect(*paths, globals); })
      .add_option("PATH", *paths, "Captures, raw .att files, or folders of those")
      ->required();
}

void AddReport(CLI::App& app, Commands& commands) {
  auto request = std::make_shared<ReportRequest>();
  CLI::App& command =
      commands.Add(app, "report", "Say where the time went in a capture",
                   [request](const Globals& globals) { return RunReport(*request, globals); });
  command.add_option("FILE", request->path, "A capture")->required();
  AddList(command, "--by", request->by, "Also break the time down by these")
      ->transform(CLI::IsMember({"rank", "step", "shape", "stream"}, CLI::ignore_case));
  command
      .add_option("--step-at", request->step_at,
                  "Steps begin at the markers that match, or else at the kernels")
      ->type_name("REGEX");
  command.add_option("--top", request->top, "Rows in each table; 0 for all. JSON has all")
      ->capture_default_str();
  AddFilterFlags(command, request->filter);
}

// Takes "5" and "5%".
std::string CheckPercent(std::string& text) {
  const absl::string_view number = absl::StripSuffix(text, "%");
  double percent = 0;
  if (!absl::SimpleAtod(number, &percent) || !std::isfinite(percent) || percent < 0) {
    return "'" + text + "' is not a percentage, such as 5%";
  }
  text.resize(number.size());
  return "";
}

void AddDiff(CLI::App& app, Commands& commands) {
  auto request = std::make_shared<DiffRequest>();
  CLI::App& command =
      commands.Add(app, "diff", "Say which kernels and gaps grew between two captures",
                   [request](const Globals& globals) { return RunDiff(*request, globals); });
  command.add_option("BEFORE", request->before_path, "The baseline")->required();
  command.add_option("AFTER", request->after_path, "The capture to judge")->required();
  command
      .add_option("--threshold", request->threshold_percent,
                  "Exit with status 1 if one or the total grew by more than this, beyond noise")
      ->transform(CLI::Validator(CheckPercent, ""))
      ->type_name("PERCENT");
  AddFilterFlags(command, request->filter);
}

void AddAnnotate(CLI::App& app, Commands& commands) {
  auto request = std::make_shared<AnnotateRequest>();
  CLI::App& command =
      commands.Add(app, "annotate", "Show what each of a kernel's instructions and lines cost",
                   [request](const Globals& globals) { return RunAnnotate(*request, globals); });
  command.add_option("FILE", request->path, "A capture made with --pc-sampling or --att")
      ->required();
  CLI::Option* by = command.add_option("--by", request->by, "What to rank")
                        ->transform(CLI::IsMember({"instruction", "line"}, CLI::ignore_case))
                        ->capture_default_str();
  command
      .add_flag("--listing", request->listing,
                "Show each kernel in program order, with its source text and loops")
      ->excludes(by);
  AddRepeatable(command, "--source-dir", request->source_folders,
                "Where the sources are, if not where they were compiled; may be repeated")
      ->check(CLI::ExistingDirectory.description(""))
      ->type_name("FOLDER");
  command.add_option("--top", request->top, "Kernels, and rows for each; 0 for all. JSON has all")
      ->capture_default_str();
  AddFilterFlags(command, request->filter);
}

void AddExport(CLI::App& app, Commands& commands) {
  auto request = std::make_shared<ExportRequest>();
  CLI::App& command =
      commands.Add(app, "export", "Convert a capture for another tool",
                   [request](const Globals& globals) { return RunExport(*request, globals); });
  command.add_option("FILE", request->path, "A capture")->required();
  command.add_option("-f,--format,--output-format", request->format, "The format")
      ->transform(CLI::IsMember(ExportFormats(), CLI::ignore_case))
      ->required();
  command
      .add_option("-o,--output", request->output,
                  "A file; a folder for csv and att, and for chrome's file of each rank")
      ->type_name("PATH")
      ->required();
  command.add_flag("--group-by-queue", request->by_queue,
                   "In pftrace, draw a track for each queue in place of each stream");
  AddFilterFlags(command, request->filter);
}

void AddQuery(CLI::App& app, Commands& commands) {
  auto request = std::make_shared<QueryRequest>();
  CLI::App& command =
      commands.Add(app, "query", "Ask a capture a question in SQL",
                   [request](const Globals& globals) { return RunQuery(*request, globals); });
  command.add_option("FILE", request->path, "A capture")->required();
  command
      .add_option("SQL", request->sql,
                  "A SELECT over kernels, top_kernels, memory_copies, memory_allocations, regions, "
                  "processes and the other views of the rocpd export")
      ->required();
  command.add_flag("--csv", request->csv, "Print CSV in place of a table");
  AddFilterFlags(command, request->filter);
}

void AddMerge(CLI::App& app, Commands& commands) {
  auto request = std::make_shared<MergeRequest>();
  CLI::App& command =
      commands.Add(app, "merge", "Make one capture from those of several ranks or nodes",
                   [request](const Globals& globals) { return RunMerge(*request, globals); });
  command.add_option("FILE", request->paths, "Captures of different processes")->required();
  command.add_option("-o,--output", request->output, "The capture to write")
      ->type_name("FILE")
      ->required();
}

}  // namespace

void AddCaptureCommands(CLI::App& app, Commands& commands) {
  AddAtt(app, commands);
  AddReport(app, commands);
  AddDiff(app, commands);
  AddAnnotate(app, commands);
  AddQuery(app, commands);
  AddExport(app, commands);
  AddMerge(app, commands);
}

}  // namespace rocprofd::cli
