#include "client/analysis/period.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <tuple>
#include <vector>

#include "base/units.h"

namespace rocprofd::analysis {
namespace {

using Feature = Period::Feature;

constexpr uint64_t kLeastHostWaitNs = 50 * kMicrosecond;
constexpr uint64_t kHostWaitFactor = 10;  // Times the usual interval between launches.

bool IsAbout(uint64_t value, uint64_t usual) {
  return 10 * value >= 9 * usual && 10 * value <= 11 * usual;
}

bool FollowsHostWait(const Launch& launch, uint64_t host_wait_ns) {
  return launch.found_gpu_idle && launch.since_previous_ns >= host_wait_ns;
}

uint64_t KeyOf(const Launch& launch, Feature feature) {
  const uint32_t other = feature == Feature::kShape  ? launch.shape
                         : feature == Feature::kPair ? launch.previous_name
                                                     : 0;
  return uint64_t{other} << 32 | launch.name;
}

template <typename Value>
Value Median(std::vector<Value> values) {
  std::ranges::nth_element(values, values.begin() + values.size() / 2);
  return values[values.size() / 2];
}

// Something that recurs at a steady distance through most of the sequence.
struct Candidate {
  Feature feature;
  size_t first;
  size_t count;
  size_t period;
  size_t steady = 0;  // How often it recurred after about `period`.
  size_t too_soon = 0;
  bool has_host_waits = false;
  bool follows_host_waits = false;
};

class Search {
 public:
  explicit Search(std::span<const Launch> launches) : launches_(launches) {
    std::vector<uint64_t> waits(launches.size());
    std::ranges::transform(launches, waits.begin(), &Launch::since_previous_ns);
    host_wait_ns_ = std::max(kLeastHostWaitNs, kHostWaitFactor * Median(std::move(waits)));
    uint32_t host_waits = 0;
    host_waits_through_.reserve(launches.size());
    for (const Launch& launch : launches)
      host_waits_through_.push_back(host_waits += FollowsHostWait(launch, host_wait_ns_));

    for (const Feature feature :
         {Feature::kName, Feature::kShape, Feature::kPair, Feature::kHostWait}) {
      absl::flat_hash_map<uint64_t, std::vector<uint32_t>> places;
      for (size_t i = 0; i < launches.size(); ++i) {
        if (feature == Feature::kHostWait && !FollowsHostWait(launches[i], host_wait_ns_)) continue;
        places[KeyOf(launches[i], feature)].push_back(i);
      }
      for (const auto& [key, its_places] : places) Consider(feature, its_places);
    }
  }

  std::optional<Period> Best() const {
    if (candidates_.empty()) return std::nullopt;
    const size_t period = std::ranges::max(candidates_, {}, LevelRank).period;
    size_t most_steady = 0;
    for (const Candidate& each : candidates_) {
      if (IsAbout(each.period, period)) most_steady = std::max(most_steady, each.steady);
    }
    // The host's waits come and go with its load, so a kernel is the better sign of a step. That
    // kernel must not also occur within steps. A kernel that follows a wait is a step's real
    // beginning.
    const Candidate best = std::ranges::max(candidates_, {}, [&](const Candidate& each) {
      return std::tuple(IsAbout(each.period, period), IsAbout(each.steady, most_steady),
                        each.feature != Feature::kHostWait, -static_cast<int64_t>(each.too_soon),
                        each.follows_host_waits, each.count, -static_cast<int64_t>(each.first),
                        -static_cast<int>(each.feature));
    });
    return Period{best.feature, launches_[best.first], best.period, host_wait_ns_};
  }

 private:
  static std::tuple<bool, bool, int64_t> LevelRank(const Candidate& each) {
    const auto period = static_cast<int64_t>(each.period);
    if (each.has_host_waits) return {true, true, -period};
    return {false, each.count >= kManySteps, period};
  }

  void Consider(Feature feature, const std::vector<uint32_t>& places) {
    if (places.size() < kLeastSteps) return;
    std::vector<uint32_t> distances(places.size() - 1);
    for (size_t i = 0; i < distances.size(); ++i) distances[i] = places[i + 1] - places[i];
    Candidate candidate{feature, places.front(), places.size(), Median(distances)};
    size_t covered = 0, with_wait = 0, after_wait = 0;
    for (size_t i = 0; i < distances.size(); ++i) {
      if (!IsAbout(distances[i], candidate.period)) {
        candidate.too_soon += distances[i] < candidate.period;
        continue;
      }
      ++candidate.steady;
      covered += distances[i];
      with_wait += host_waits_through_[places[i + 1]] != host_waits_through_[places[i]];
      after_wait += FollowsHostWait(launches_[places[i + 1]], host_wait_ns_);
    }
    if (5 * candidate.steady < 3 * distances.size() || 2 * covered < launches_.size()) return;
    candidate.has_host_waits = 4 * with_wait >= 3 * candidate.steady;
    candidate.follows_host_waits = 2 * after_wait > candidate.steady;
    candidates_.push_back(candidate);
  }

  const std::span<const Launch> launches_;
  uint64_t host_wait_ns_;
  std::vector<uint32_t> host_waits_through_;  // How many waits there were up to each launch.
  std::vector<Candidate> candidates_;
};

}  // namespace

bool Period::BeginsStep(const Launch& launch, uint64_t so_far) const {
  if (KeyOf(launch, feature) != KeyOf(example, feature)) return false;
  if (feature != Feature::kHostWait) return true;
  return FollowsHostWait(launch, host_wait_ns) && (so_far == 0 || 10 * so_far >= 9 * kernels);
}

std::optional<Period> FindPeriod(std::span<const Launch> launches) {
  return launches.size() < kLeastSteps ? std::nullopt : Search(launches).Best();
}

}  // namespace rocprofd::analysis
