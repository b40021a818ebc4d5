#include "client/cli/flags/input_file.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <map>

#include "base/files.h"
#include "base/units.h"
#include "client/cli/sessions/option_parsing.h"

namespace rocprofd::cli {
namespace {

using Values = std::vector<std::string>;

constexpr size_t kMaxBytes = kMB;
// With YAML's aliases, a small file could stand for any number of values.
constexpr size_t kMaxValues = 100'000;

absl::StatusOr<InputFile> ParseLines(absl::string_view text) {
  InputFile file;
  int number = 0;
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    const std::pair<std::string, std::string> sides =
        absl::StrSplit(line.substr(0, line.find('#')), absl::MaxSplits(':', 1));
    const std::string key = TrimmedLower(sides.first);
    const std::string value(absl::StripAsciiWhitespace(sides.second));
    // The three keys below come from the first rocprof, and many files still have them.
    const bool is_old_filter = key == "range" || key == "gpu" || key == "kernel";
    if (key != "pmc" && !is_old_filter && !(key + value).empty()) {
      return absl::InvalidArgumentError(
          fmt::format("line {}: expected a line like 'pmc: SQ_WAVES GRBM_COUNT'", number));
    }
    if (value.empty()) continue;
    if (is_old_filter) {
      file.notices.push_back(fmt::format(
          "line {}: '{}:' is ignored, as it is by rocprofv3; the flags --kernel-include-regex and "
          "--kernel-iteration-range choose dispatches",
          number, key));
    } else {
      file.groups.push_back(value);
    }
  }
  return file;
}

// Reads the jobs of a YAML or JSON file. It reports errors with yaml-cpp's exception, which carries
// the line's number.
class JobReader {
 public:
  InputFile Read(const YAML::Node& root) && {
    if (!root.IsMap() || !root["jobs"] || !root["jobs"].IsSequence())
      throw YAML::Exception(root.Mark(), "expected a list named 'jobs'");
    for (const YAML::Node& job : root["jobs"]) ReadJob(job);
    for (const auto& [key, by_job] : settings_) Merge(key, by_job);
    return std::move(file_);
  }

 private:
  void ReadJob(const YAML::Node& job) {
    if (!job.IsMap()) throw YAML::Exception(job.Mark(), "expected a job, such as 'pmc: [A, B]'");
    ++jobs_;
    for (const auto& entry : job) {
      const std::string& key = entry.first.Scalar();
      const YAML::Node& value = entry.second;
      if (key == "pmc_groups" && value.IsSequence()) {
        for (const YAML::Node& group : value) AddGroup(group);
      } else if (key == "pmc" || key == "pmc_groups") {
        AddGroup(value);
      } else if (Values values = ValuesOf(value); !values.empty()) {
        settings_[key].push_back(std::move(values));
      }
    }
  }

  void AddGroup(const YAML::Node& names) {
    if (const Values values = ValuesOf(names); !values.empty())
      file_.groups.push_back(absl::StrJoin(values, " "));
  }

  Values ValuesOf(const YAML::Node& node) {
    values_ += 1 + node.size();
    if (values_ > kMaxValues) throw YAML::Exception(node.Mark(), "there are too many values");
    if (node.IsNull()) return {};
    if (node.IsScalar()) return {node.Scalar()};
    Values values;
    for (size_t i = 0; node.IsSequence() && i < node.size() && node[i].IsScalar(); ++i)
      values.push_back(node[i].Scalar());
    if (values.size() != node.size())
      throw YAML::Exception(node.Mark(), "expected a value, or a list of values");
    return values;
  }

  // Makes one setting from the values that the jobs give a key. A kernel filter must let through
  // all that any job's filter does.
  void Merge(const std::string& key, const std::vector<Values>& by_job) {
    const bool is_filter = key == "kernel_include_regex" || key == "kernel_exclude_regex" ||
                           key == "kernel_iteration_range";
    const bool all_have_it = by_job.size() == jobs_;
    const bool are_equal = std::ranges::adjacent_find(by_job, std::not_equal_to()) == by_job.end();
    if (!is_filter || (all_have_it && are_equal)) {
      file_.settings.push_back({key, by_job.front()});
      if (!are_equal) file_.notices.push_back("the jobs differ in " + key + "; the first holds");
      return;
    }
    file_.notices.push_back("the jobs differ in " + key +
                            ", so the one run counts every dispatch that any of them would");
    if (!all_have_it || key == "kernel_exclude_regex") return;
    Values all;
    for (const Values& values : by_job) all.insert(all.end(), values.begin(), values.end());
    if (key == "kernel_include_regex") all = {"(" + absl::StrJoin(all, ")|(") + ")"};
    file_.settings.push_back({key, all});
  }

  InputFile file_;
  std::map<std::string, std::vector<Values>> settings_;
  size_t jobs_ = 0;
  size_t values_ = 0;
};

absl::StatusOr<InputFile> ParseJobs(const std::string& text) {
  try {
    return JobReader().Read(YAML::Load(text));
  } catch (const YAML::Exception& error) {
    return absl::InvalidArgumentError(
        error.mark.is_null() ? error.msg
                             : fmt::format("line {}: {}", error.mark.line + 1, error.msg));
  }
}

// Whether the file is YAML or JSON. The text is looked at too, since a pipe's name says nothing.
bool HasJobs(const std::string& path, absl::string_view text) {
  for (const char* suffix : {".yaml", ".yml", ".json"}) {
    if (absl::EndsWithIgnoreCase(path, suffix)) return true;
  }
  return absl::StartsWith(absl::StripLeadingAsciiWhitespace(text), "{") ||
         absl::StartsWith(text, "jobs:") || absl::StrContains(text, "\njobs:");
}

}  // namespace

absl::StatusOr<InputFile> ReadInputFile(const std::string& path) {
  const absl::StatusOr<std::string> bytes = ReadFile(path, kMaxBytes + 1);
  if (!bytes.ok()) return absl::InvalidArgumentError(bytes.status().message());
  if (bytes->size() > kMaxBytes) return absl::InvalidArgumentError(path + " is larger than 1 MB");
  const absl::string_view text = absl::StripPrefix(*bytes, "\xEF\xBB\xBF");
  absl::StatusOr<InputFile> file =
      HasJobs(path, text) ? ParseJobs(std::string(text)) : ParseLines(text);
  RETURN_IF_ERROR(WithContext(file.status(), path));
  if (file->groups.empty() && file->settings.empty())
    return absl::InvalidArgumentError(path + " names no counter and no setting");
  return file;
}

}  // namespace rocprofd::cli
