#include "client/cli/output.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <fmt/format.h>
#include <google/protobuf/util/json_util.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <cstring>

#include "base/text.h"
#include "client/cli/command.h"
#include "client/cli/hints.h"
#include "client/output/staged_file.h"

namespace rocprofd::cli {

void Say(std::string_view message) {
  std::fputs(("rocprofctl: " + Printable(WithHostsInHints(message)) + "\n").c_str(), stderr);
}

void KeepPrintsOutOf(const output::StagedFile& file) {
  if (file.SharesStreamWith(STDOUT_FILENO)) dup2(STDERR_FILENO, STDOUT_FILENO);
}

void SayIfRenamed(const output::StagedFile& file) {
  if (!file.why_renamed().empty())
    Say(fmt::format("{}, so the output is {} instead", file.why_renamed(), file.name()));
}

std::string ToJson(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.add_whitespace = true;
  options.always_print_primitive_fields = true;
  options.preserve_proto_field_names = true;
  std::string json;
  google::protobuf::util::MessageToJsonString(message, &json, options);
  return json;
}

void PrintJson(const google::protobuf::Message& message) { fmt::print("{}", ToJson(message)); }

std::string EnumWord(std::string_view name, std::string_view prefix) {
  return name.starts_with(prefix) ? absl::AsciiStrToLower(ToAbsl(name.substr(prefix.size())))
                                  : "unknown";
}

std::string DescribeSampling(const v1::PcSampling& setting) {
  std::string method = EnumWord(v1::PcSampling::Method_Name(setting.method()), "METHOD_");
  if (!setting.has_interval()) return method;
  return fmt::format("{} every {} {}", method, setting.interval(),
                     setting.unit() == v1::PcSampling::UNIT_TIME ? "us" : "cycles");
}

std::string SignalName(uint32_t number) {
  const char* name = sigabbrev_np(static_cast<int>(number));
  return name != nullptr ? fmt::format("SIG{}", name) : fmt::format("signal {}", number);
}

std::string PodName(const v1::Pod& pod) {
  return pod.name().empty() ? pod.uid() : pod.namespace_() + "/" + pod.name();
}

size_t TerminalColumns() {
  const char* const chosen = std::getenv("COLUMNS");
  if (uint32_t columns = 0; chosen != nullptr && absl::SimpleAtoi(chosen, &columns)) return columns;
  winsize size = {};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

std::string Cut(std::string text, size_t columns) {
  if (text.size() <= columns) return text;
  auto continues_character = [](char byte) { return (byte & 0xc0) == 0x80; };
  while (columns > 0 && continues_character(text[columns])) --columns;
  text.resize(columns);
  return text;
}

std::string CutWithEllipsis(const std::string& text, size_t columns) {
  return text.size() <= columns ? text : Cut(text, columns - 3) + "...";
}

int SayCompleteness(const v1::Completeness& completeness, uint64_t events) {
  for (const std::string& fault : completeness.gpu_faults()) Say("fault: " + fault);
  for (const std::string& death : completeness.deaths()) Say("died: " + death);
  for (const std::string& problem : completeness.problems()) Say("incomplete: " + problem);
  if (events == 0) {
    const std::string& reason = completeness.empty_reason();
    Say(reason.empty() ? "the capture is empty" : "the capture is empty: " + reason);
  }
  return completeness.complete() && events != 0 ? kExitDone : kExitIncomplete;
}

Table::Table(const std::vector<std::string>& headings) : rows_(1) {
  for (const std::string& heading : headings) {
    right_aligned_.push_back(heading.starts_with('>'));
    rows_[0].push_back(heading.substr(right_aligned_.back() ? 1 : 0));
  }
}

void Table::AddRow(const std::vector<std::string>& cells) {
  std::ranges::transform(cells, std::back_inserter(rows_.emplace_back()), Printable);
}

std::vector<std::string> Table::ToLines() const {
  std::vector<std::string> lines;
  std::vector<size_t> widths(right_aligned_.size());
  for (const auto& row : rows_) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const auto& row : rows_) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      line += right_aligned_[i] ? fmt::format("{:>{}}  ", row[i], widths[i])
                                : fmt::format("{:<{}}  ", row[i], widths[i]);
    }
    line.erase(line.find_last_not_of(' ') + 1);
    lines.push_back(std::move(line));
  }
  return lines;
}

void Table::Print() const {
  for (const std::string& line : ToLines()) fmt::print("{}\n", line);
}

}  // namespace rocprofd::cli
