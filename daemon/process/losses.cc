#include "daemon/process/losses.h"

#include <algorithm>

#include "base/units.h"

namespace rocprofd::daemon {
namespace {

constexpr uint64_t kBurstNs = 100 * kMillisecond;
// Beyond these limits, the oldest two entries are merged.
constexpr size_t kMaxBursts = 1024;
constexpr size_t kMaxIntervals = 32;

}  // namespace

Losses::Losses(const v1::StoredLosses& stored) {
  for (const auto& drops : stored.drops())
    AddDrops(drops.kind(), drops.count(), Interval::Of(drops.time()));
  for (const auto& lack : stored.gaps()) gaps_[lack.gap()].push_back(Interval::Of(lack.time()));
}

v1::StoredLosses Losses::Store() const {
  v1::StoredLosses stored;
  for (const auto& [kind, bursts] : drops_) {
    for (const Burst& burst : bursts) {
      v1::StoredLosses::Drops& drops = *stored.add_drops();
      drops.set_kind(kind);
      drops.set_count(burst.count);
      burst.time.Store(*drops.mutable_time());
    }
  }
  for (const auto& [gap, times] : gaps_) {
    for (const Interval& time : times) {
      v1::StoredLosses::Lack& lack = *stored.add_gaps();
      lack.set_gap(gap);
      time.Store(*lack.mutable_time());
    }
  }
  return stored;
}

void Losses::AddDrops(unsigned kind, uint64_t count, Interval time) {
  std::deque<Burst>& bursts = drops_[kind];
  if (bursts.empty() || bursts.back().time.until_ns / kBurstNs != time.until_ns / kBurstNs)
    bursts.push_back({time, 0});
  bursts.back().time.until_ns = time.until_ns;
  bursts.back().count += count;
  if (bursts.size() <= kMaxBursts) return;
  bursts[1].time.from_ns = bursts[0].time.from_ns;
  bursts[1].count += bursts[0].count;
  bursts.pop_front();
}

void Losses::AddGap(v1::Gap gap, Interval time) {
  std::vector<Interval>& times = gaps_[gap];
  if (times.empty()) times.push_back(time);
  times.back() = {std::min(times.back().from_ns, time.from_ns),
                  std::max(times.back().until_ns, time.until_ns)};
}

void Losses::OpenGap(v1::Gap gap, uint64_t from_ns) {
  std::vector<Interval>& times = gaps_[gap];
  if (!times.empty() && times.back().until_ns >= from_ns) return AddGap(gap, {from_ns});
  times.push_back({from_ns});
  if (times.size() <= kMaxIntervals) return;
  times[1].from_ns = times[0].from_ns;
  times.erase(times.begin());
}

void Losses::CloseGap(v1::Gap gap, uint64_t until_ns) {
  const auto found = gaps_.find(gap);
  if (found == gaps_.end()) return;
  found->second.back().until_ns = std::min(found->second.back().until_ns, until_ns);
}

Losses::Summary Losses::During(Interval time) const {
  Summary summary;
  for (const auto& [kind, bursts] : drops_) {
    for (const Burst& burst : bursts) {
      if (burst.time.Overlaps(time)) summary.drops[kind] += burst.count;
    }
  }
  for (const auto& [gap, times] : gaps_) {
    if (std::ranges::any_of(times, [&](const Interval& one) { return one.Overlaps(time); }))
      summary.gaps.push_back(gap);
  }
  return summary;
}

}  // namespace rocprofd::daemon
