#include "client/output/placeholders.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/time/time.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <filesystem>
#include <map>

#include "rocprofd/abi/launchers.h"

namespace rocprofd::output {
namespace {

// Leaves room in a file's name for what surrounds the placeholder.
constexpr size_t kMaxCommandBytes = 160;

using Values = std::map<std::string, std::string, std::less<>>;

std::string VariableOr(const char* name, const std::string& fallback) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : fallback;
}

// One part of a path, whatever the words hold.
std::string Condensed(const std::vector<std::string>& words) {
  std::string text = absl::StrJoin(words, "_").substr(0, kMaxCommandBytes);
  std::ranges::replace_if(
      text, [](char c) { return !absl::ascii_isalnum(c) && c != '-' && c != '.'; }, '_');
  return text;
}

void AddCommand(std::vector<std::string> words, Values& values) {
  if (words.empty()) words.emplace_back("rocprofctl");
  values["argv"] = Condensed(words);
  words[0] = std::filesystem::path(words[0]).filename();
  values["argt"] = Condensed(words);
  values["tag"] = Condensed({words[0]});
  values["args"] = Condensed({words.begin() + 1, words.end()});
}

Values ValuesOf(const Launch& launch) {
  char hostname[HOST_NAME_MAX + 1] = {};
  gethostname(hostname, sizeof hostname - 1);
  std::error_code unknown;
  Values values = {
      {"hostname", hostname},
      {"pid", std::to_string(launch.pid)},
      {"ppid", std::to_string(getppid())},
      {"pgid", std::to_string(getpgrp())},
      {"psid", std::to_string(getsid(0))},
      {"cwd", std::filesystem::current_path(unknown)},
      {"job", VariableOr("SLURM_JOB_ID", "0")},
      {"rank", "0"},
      {"size", "1"},
      {"nid", std::to_string(launch.pid)},
      {"launch_time", absl::FormatTime("%Y-%m-%d_%H.%M.%S", absl::FromUnixNanos(launch.unix_ns),
                                       absl::LocalTimeZone())}};
  for (const abi::Launcher& launcher : abi::kLaunchers) {
    const std::string rank = VariableOr(launcher.rank, "");
    if (rank.empty()) continue;
    values["rank"] = values["nid"] = rank;
    values["size"] = VariableOr(launcher.world_size, "1");
    break;
  }
  AddCommand(launch.command, values);
  return values;
}

// Each Take function removes what it knows from the front of `rest`, and adds its value to
// `filled`.
absl::StatusOr<bool> TakeVariable(std::string_view& rest, std::string& filled) {
  for (const std::string_view opening : {"%env{", "%q{", "$env{", "$ENV{"}) {
    const size_t end = rest.find('}');
    if (!rest.starts_with(opening) || end == std::string_view::npos) continue;
    const std::string name(rest.substr(opening.size(), end - opening.size()));
    const char* value = std::getenv(name.c_str());
    if (value == nullptr) return absl::InvalidArgumentError("the variable " + name + " is not set");
    filled += value;
    rest.remove_prefix(end + 1);
    if (opening[0] == '%' && rest.starts_with('%')) rest.remove_prefix(1);
    return true;
  }
  return false;
}

absl::StatusOr<bool> TakePlaceholder(const Values& values, std::string_view& rest,
                                     std::string& filled) {
  constexpr std::string_view kAbbreviated[] = {"hostname", "pid", "job", "rank", "size"};
  if (!rest.starts_with('%') || rest.size() < 2) return false;
  const size_t end = rest.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", 1);
  const bool is_closed = end != std::string_view::npos && rest[end] == '%';
  const std::string_view word = rest.substr(1, end - 1);
  auto take = [&](std::string_view value, size_t length) {
    filled += value;
    rest.remove_prefix(length);
    return true;
  };
  if (is_closed && word.empty()) return take("%", 2);
  if (const auto found = values.find(word); is_closed && found != values.end())
    return take(found->second, end + 1);
  for (const std::string_view name : kAbbreviated) {
    if (rest[1] == name[0] && (rest.size() == 2 || !absl::ascii_isalnum(rest[2])))
      return take(values.find(name)->second, 2);
  }
  if (!is_closed) return false;
  std::string known;
  for (const auto& [name, value] : values) known += "%" + name + "% ";
  return absl::InvalidArgumentError(
      fmt::format("%{}% is not a placeholder; there are {}and %env{{NAME}}%, and %% stands for %",
                  word, known));
}

}  // namespace

absl::StatusOr<std::string> FillPlaceholders(std::string_view name, const Launch& launch) {
  const Values values = ValuesOf(launch);
  std::string filled;
  for (std::string_view rest = name; !rest.empty();) {
    ASSIGN_OR_RETURN(bool taken, TakeVariable(rest, filled));
    if (!taken) {
      ASSIGN_OR_RETURN(taken, TakePlaceholder(values, rest, filled));
    }
    if (taken) continue;
    filled += rest.front();
    rest.remove_prefix(1);
  }
  return filled;
}

}  // namespace rocprofd::output
