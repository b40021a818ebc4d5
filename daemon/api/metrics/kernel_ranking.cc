#include "daemon/api/metrics/kernel_ranking.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

#include "base/text.h"
#include "base/units.h"

namespace rocprofd::daemon {
namespace {

constexpr double kHalfLifeNs = 120.0 * kSecond;
// Keeps two kernels of like weight from trading places at every scrape.
constexpr double kIncumbentBonus = 1.25;
// This many candidates are kept beside the published kernels.
constexpr size_t kKeptCandidates = 128;
constexpr size_t kKeptDemoted = 128;

bool ContinuesCharacter(char byte) { return (byte & 0xc0) == 0x80; }

}  // namespace

std::string KernelLabel(std::string_view name) {
  std::string label = Printable(name);
  if (label.size() <= kMaxKernelLabelBytes) return label;
  const std::string ending =
      fmt::format("...{:08x}", static_cast<uint32_t>(XXH3_64bits(name.data(), name.size())));
  size_t size = kMaxKernelLabelBytes - ending.size();
  while (ContinuesCharacter(label[size])) --size;
  return label.substr(0, size) + ending;
}

void KernelRanking::Add(std::string_view name, const KernelCounters& more) {
  std::string label = KernelLabel(name);
  if (label == kOther) {
    published_[kOther] += more;
    return;
  }
  Candidate& candidate = candidates_[std::move(label)];
  candidate.recent_seconds += more.seconds;
  candidate.unpublished += more;
  if (candidates_.size() > places_ + 2 * kKeptCandidates) ForgetWeakest();
}

const std::map<std::string, KernelCounters>& KernelRanking::Publish(uint64_t now_ns) {
  Rank();
  const uint64_t elapsed_ns = published_ns_ != 0 ? now_ns - published_ns_ : 0;
  const double decay = std::exp2(-(elapsed_ns / kHalfLifeNs));
  published_ns_ = now_ns;
  for (auto& [label, candidate] : candidates_) {
    published_[published_.contains(label) ? label : kOther] +=
        std::exchange(candidate.unpublished, {});
    candidate.recent_seconds *= decay;
  }
  return published_;
}

void KernelRanking::Rank() {
  std::vector<std::pair<double, std::string_view>> ranks;
  ranks.reserve(candidates_.size());
  for (const auto& [label, candidate] : candidates_) {
    const double bonus = published_.contains(label) ? kIncumbentBonus : 1;
    ranks.emplace_back(candidate.recent_seconds * bonus, label);
  }
  std::ranges::sort(ranks, std::greater());

  const bool was_full = published_.size() > places_;
  for (size_t i = 0; i < ranks.size(); ++i) {
    const std::string label(ranks[i].second);
    if (published_.contains(label) == (i < places_)) continue;
    if (i >= places_) {
      Demote(label);
      continue;
    }
    // rate() does not see what a series already has when it appears, but does see `other` grow.
    if (was_full) published_[kOther] += std::exchange(candidates_[label].unpublished, {});
    Promote(label);
  }
}

void KernelRanking::Promote(const std::string& label) {
  KernelCounters& counters = published_[label];
  const auto earlier = std::ranges::find(demoted_, label, &decltype(demoted_)::value_type::first);
  if (earlier == demoted_.end()) return;
  counters = earlier->second;
  demoted_.erase(earlier);
}

void KernelRanking::Demote(const std::string& label) {
  demoted_.emplace_back(label, published_.extract(label).mapped());
  if (demoted_.size() > kKeptDemoted) demoted_.pop_front();
}

void KernelRanking::ForgetWeakest() {
  std::vector<Candidates::iterator> unnamed;
  for (auto each = candidates_.begin(); each != candidates_.end(); ++each) {
    if (!published_.contains(each->first)) unnamed.push_back(each);
  }
  const auto weakest = unnamed.begin() + kKeptCandidates;
  std::ranges::nth_element(unnamed, weakest, std::greater(),
                           [](const auto& each) { return each->second.recent_seconds; });
  std::for_each(weakest, unnamed.end(), [&](const auto& each) {
    published_[kOther] += each->second.unpublished;
    candidates_.erase(each);
  });
}

}  // namespace rocprofd::daemon
