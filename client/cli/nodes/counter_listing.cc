#include "client/cli/nodes/counter_listing.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "client/cli/local/private_daemon.h"
#include "client/cli/output.h"
#include "client/connection/cluster.h"
#include "counters/blocks.h"
#include "counters/catalog.h"

namespace rocprofd::cli {
namespace {

using client::Connection;

// ROCm's descriptions run to whole paragraphs.
constexpr size_t kDescriptionWidth = 80;

absl::StatusOr<v1::ListCountersResponse> ListArchitecture(const std::string& architecture) {
  ASSIGN_OR_RETURN(counters::Catalog catalog, counters::Catalog::BuiltIn(architecture));
  v1::ListCountersResponse response;
  v1::CounterList& list = *response.add_lists();
  list.set_architecture(architecture);
  if (const std::string path = counters::FindRocmDefinitions(); !path.empty()) {
    const absl::StatusOr<std::string> text = ReadFile(path, counters::kMaxDefinitionsFileBytes);
    const absl::Status added =
        text.ok() ? WithContext(catalog.AddRocmDefinitions(*text), path) : text.status();
    added.ok() ? list.set_definitions_file(ValidUtf8(path))
               : list.set_problem(ValidUtf8(MessageOf(added)));
  }
  for (const auto& [name, definition] : catalog.definitions()) *list.add_definitions() = definition;
  return response;
}

// Asks only the first host, since the nodes of a cluster are taken to be alike.
absl::StatusOr<v1::ListCountersResponse> AskNode(const Globals& globals,
                                                 const std::vector<std::string>& gpus) {
  v1::ListCountersRequest request;
  for (const std::string& gpu : gpus) request.add_gpus(ValidUtf8(gpu));
  auto ask = [&](const std::string& hosts) -> absl::StatusOr<v1::ListCountersResponse> {
    ASSIGN_OR_RETURN(const client::Cluster cluster, client::Cluster::Resolve(hosts));
    return cluster.host(0).Call(globals.connect_timeout_ns,
                                [&](Connection& daemon) { return daemon.ListCounters(request); });
  };
  absl::StatusOr<v1::ListCountersResponse> response = ask(globals.host);
  if (!globals.host.empty() || !absl::IsUnavailable(response.status())) return response;
  // No daemon runs on this node, so a private one answers, as it does for `run`.
  ASSIGN_OR_RETURN(const auto daemon, PrivateDaemon::Start());
  return ask(daemon->host());
}

bool HasWord(const v1::CounterDefinition& definition, const std::vector<std::string>& words) {
  const std::string text =
      absl::AsciiStrToLower(definition.name() + "\n" + definition.description());
  return std::ranges::any_of(words, [&](const std::string& word) {
    return absl::StrContains(text, absl::AsciiStrToLower(word));
  });
}

void KeepOnly(const std::vector<std::string>& words, v1::CounterList& list) {
  auto& definitions = *list.mutable_definitions();
  definitions.erase(std::remove_if(definitions.begin(), definitions.end(),
                                   [&](const auto& one) { return !HasWord(one, words); }),
                    definitions.end());
}

std::string ExtentsOf(const v1::CounterDefinition& counter) {
  std::vector<uint32_t> extents;
  for (const v1::CounterDimension& dimension : counter.dimensions())
    extents.push_back(dimension.extent());
  return extents.empty() ? "-" : fmt::to_string(fmt::join(extents, "x"));
}

void Print(const v1::CounterList& list, bool in_full) {
  Table raw({"COUNTER", "BLOCK", ">EVENT", ">VALUES", "DESCRIPTION"});
  Table derived({"METRIC", "DESCRIPTION"});
  size_t raw_count = 0;
  for (const v1::CounterDefinition& definition : list.definitions()) {
    const std::string description =
        in_full ? definition.description()
                : CutWithEllipsis(definition.description(), kDescriptionWidth);
    if (counters::IsRaw(definition)) {
      ++raw_count;
      raw.AddRow({definition.name(), definition.block(), std::to_string(definition.event()),
                  ExtentsOf(definition), description});
    } else {
      derived.AddRow({definition.name(), description});
      if (in_full) derived.AddRow({"", "= " + definition.formula()});
    }
  }
  const size_t derived_count = list.definitions_size() - raw_count;
  fmt::print(
      "{}{}: {} and {}{}\n", Printable(list.architecture()),
      list.gpu_indices().empty() ? ""
                                 : fmt::format(", GPU {}", fmt::join(list.gpu_indices(), ", ")),
      Counted(derived_count, "metric"), Counted(raw_count, "raw counter"),
      list.definitions_file().empty() ? ""
                                      : ", with those of " + Printable(list.definitions_file()));
  if (derived_count != 0) {
    fmt::print("\n");
    derived.Print();
  }
  if (raw_count == 0) return;
  fmt::print("\n");
  raw.Print();
  fmt::print(
      "\nA raw counter has a value for each XCC, instance and shader engine. They are summed,\n"
      "unless _avr, _min or _max follows its name.\n");
}

absl::Status NothingHas(const std::vector<std::string>& words, const std::string& architecture) {
  std::string message = fmt::format("no counter has '{}'", fmt::join(words, "' or '"));
  if (const auto catalog = counters::Catalog::BuiltIn(architecture); catalog.ok()) {
    const std::string advice = MessageOf(catalog->Find(words.front()).status());
    if (advice.ends_with('?')) message = advice;
  }
  return absl::NotFoundError(message);
}

}  // namespace

Outcome ListCounters(const Globals& globals, const CounterListingOptions& options) {
  const std::string first = options.gpus.empty() ? "" : absl::AsciiStrToLower(options.gpus.front());
  ASSIGN_OR_RETURN(v1::ListCountersResponse response, first.starts_with("gfx")
                                                          ? ListArchitecture(first)
                                                          : AskNode(globals, options.gpus));
  if (response.lists().empty()) {
    return absl::FailedPreconditionError(
        "the node has no GPU; `rocprofctl counters --gpu gfx942` lists that architecture's");
  }
  // A name such as SQ_WAVES_sum need not be listed, so its raw counter is looked for too.
  std::vector<std::string> words = options.words;
  for (const std::string& word : options.words) {
    for (const char* suffix : {"_sum", "_avr", "_min", "_max"}) {
      if (absl::EndsWithIgnoreCase(word, suffix)) words.push_back(word.substr(0, word.rfind('_')));
    }
  }
  bool has_any = false, has_match = false;
  for (v1::CounterList& list : *response.mutable_lists()) {
    if (!list.problem().empty()) Say(list.problem());
    has_any |= !list.definitions().empty();
    if (!words.empty()) KeepOnly(words, list);
    if (list.definitions().empty()) continue;
    if (std::exchange(has_match, true) && !globals.json) fmt::print("\n");
    if (!globals.json) Print(list, !words.empty());
  }
  if (has_any && !has_match) return NothingHas(options.words, response.lists(0).architecture());
  if (globals.json) PrintJson(response);
  return has_any ? kExitDone : kExitFailed;
}

}  // namespace rocprofd::cli
