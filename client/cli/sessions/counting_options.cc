#include "client/cli/sessions/counting_options.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include "base/files.h"
#include "base/text.h"
#include "client/cli/sessions/option_parsing.h"
#include "counters/definitions_file.h"
#include "counters/formula.h"

namespace rocprofd::cli {
namespace {

using Names = google::protobuf::RepeatedPtrField<std::string>;

// Takes a list such as "SQ_WAVES, GRBM_COUNT", or a definition such as "MINE=2*SQ_WAVES".
absl::Status AddNames(const std::string& text, Names& names, v1::CounterRequest& request) {
  const std::pair<std::string, std::string> sides =
      absl::StrSplit(ValidUtf8(text), absl::MaxSplits('=', 1));
  const std::string name(absl::StripAsciiWhitespace(sides.first));
  const bool is_defined = text.find('=') != text.npos;
  if (is_defined ? !counters::IsIdentifier(name) : text.find_first_of("()+*/") != text.npos) {
    return absl::InvalidArgumentError("a formula needs a name, as in 'MINE=2*SQ_WAVES_sum'");
  }
  if (is_defined) {
    RETURN_IF_ERROR(counters::ParseFormula(sides.second).status());
    v1::CounterDefinition& definition = *request.add_definitions();
    definition.set_name(name);
    definition.set_formula(sides.second);
  }
  const int before = names.size();
  for (const absl::string_view one :
       absl::StrSplit(name, absl::ByAnyChar(", \t\r\n"), absl::SkipEmpty())) {
    names.Add(std::string(one));
  }
  return names.size() > before ? absl::OkStatus()
                               : absl::InvalidArgumentError("it names no counter");
}

absl::Status AddDefinitions(const std::string& path, v1::CounterRequest& request) {
  const absl::StatusOr<std::string> text = ReadFile(path, counters::kMaxDefinitionsFileBytes);
  if (!text.ok()) return absl::InvalidArgumentError(text.status().message());
  const auto definitions = counters::ParseDefinitions(*text);
  RETURN_IF_ERROR(WithContext(definitions.status(), path));
  for (const v1::CounterDefinition& own : *definitions) *request.add_definitions() = own;
  return absl::OkStatus();
}

}  // namespace

absl::Status AddCounting(const CountingOptions& options, v1::Trace& trace) {
  if (!options.wanted()) {
    const bool has_settings = !options.definitions_file.empty() || !options.mode.empty() ||
                              options.turn_length || options.interval_ns ||
                              options.serialize_timeout_ns || options.max_dispatches != 0;
    return has_settings ? absl::InvalidArgumentError("say what to count, with --pmc or --roofline")
                        : absl::OkStatus();
  }
  v1::Counting& counting = *trace.mutable_counting();
  v1::CounterRequest& request = *counting.mutable_request();
  if (!options.definitions_file.empty())
    RETURN_IF_ERROR(AddDefinitions(options.definitions_file, request));
  for (const std::string& text : options.names) {
    RETURN_IF_ERROR(
        WithContext(AddNames(text, *request.mutable_names(), request), "--pmc " + text));
  }
  for (const std::string& text : options.groups) {
    RETURN_IF_ERROR(
        WithContext(AddNames(text, *request.add_groups()->mutable_names(), request), text));
  }
  request.set_roofline(options.roofline);

  // Only a whole GPU is read at intervals.
  if (options.mode == "device" || (options.mode.empty() && options.interval_ns)) {
    counting.set_mode(v1::Counting::MODE_DEVICE);
    AddKind(v1::KIND_DEVICE_COUNTS, trace);
  } else {
    AddKind(v1::KIND_KERNEL_DISPATCH, trace);
    AddKind(v1::KIND_DISPATCH_COUNTS, trace);
  }
  if (options.turn_length) counting.set_turn_length(*options.turn_length);
  if (options.interval_ns) counting.set_interval_ns(*options.interval_ns);
  if (options.serialize_timeout_ns)
    counting.set_serialize_timeout_ns(*options.serialize_timeout_ns);
  counting.set_max_dispatches(options.max_dispatches);
  return absl::OkStatus();
}

}  // namespace rocprofd::cli
