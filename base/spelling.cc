#include "base/spelling.h"

#include <absl/strings/ascii.h>

#include <algorithm>

namespace rocprofd {
namespace {

// Counts letters that are added, lost, changed, or swapped with their neighbour.
size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector distance(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      size_t& best = distance[i][j] = std::max(i, j);
      if (i == 0 || j == 0) continue;
      best = std::min({distance[i - 1][j] + 1, distance[i][j - 1] + 1,
                       distance[i - 1][j - 1] + (a[i - 1] != b[j - 1])});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        best = std::min(best, distance[i - 2][j - 2] + 1);
    }
  }
  return distance[a.size()][b.size()];
}

}  // namespace

std::string NearestName(std::string_view word, const std::vector<std::string>& names) {
  constexpr size_t kMaxSlips = 3, kLettersPerSlip = 3;
  const std::string lower = absl::AsciiStrToLower(std::string(word));
  const size_t letters = lower.size() - std::min(lower.size(), lower.find_first_not_of('-'));
  std::string nearest;
  std::vector<std::string> completions;
  size_t limit = std::min(kMaxSlips, letters / kLettersPerSlip) + 1;
  for (const std::string& name : names) {
    const std::string last = absl::AsciiStrToLower(name.substr(name.rfind(' ') + 1));
    if (letters != 0 && last.starts_with(lower)) completions.push_back(name);
    if (const size_t distance = EditDistance(lower, last); distance < limit) {
      limit = distance;
      nearest = name;
    }
  }
  return nearest.empty() && completions.size() == 1 ? completions[0] : nearest;
}

}  // namespace rocprofd
