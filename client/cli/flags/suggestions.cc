#include "client/cli/flags/suggestions.h"

#include <string_view>
#include <utility>

#include "base/spelling.h"

namespace rocprofd::cli {
namespace {

// Other profilers' words for our commands.
constexpr std::pair<std::string_view, std::string_view> kSynonyms[] = {
    {"record", "run"},           {"profile", "run"},    {"trace", "run"},     {"launch", "exec"},
    {"attach", "session start"}, {"analyze", "report"}, {"stats", "report"},  {"summary", "report"},
    {"convert", "export"},       {"compare", "diff"},   {"status", "doctor"}, {"help", "--help"},
    {"version", "--version"}};

}  // namespace

std::string CommandMeantBy(const std::string& word, const std::vector<std::string>& commands) {
  for (const auto& [synonym, command] : kSynonyms) {
    if (word == synonym) return std::string(command);
  }
  if (word.ends_with(".rocap")) return "report " + word;
  if (word.find('/') != std::string::npos) return "run -- " + word;
  return NearestName(word, commands);
}

}  // namespace rocprofd::cli
