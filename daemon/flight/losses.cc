#include "daemon/flight/losses.h"

#include "base/units.h"

namespace rocprofd::daemon {
namespace {

constexpr uint64_t kBurstNs = 100 * kMillisecond;
constexpr size_t kMaxBursts = 1024;

}  // namespace

void Losses::AddDrops(unsigned kind, uint64_t count, uint64_t now_ns) {
  std::deque<Burst>& bursts = drops_[kind];
  if (bursts.empty() || bursts.back().last_ns / kBurstNs != now_ns / kBurstNs)
    bursts.emplace_back();
  bursts.back() = {now_ns, bursts.back().count + count};
  if (bursts.size() > kMaxBursts) {
    bursts[1].count += bursts[0].count;
    bursts.pop_front();
  }
}

Losses::Summary Losses::Since(uint64_t from_ns) const {
  Summary summary;
  for (const auto& [kind, bursts] : drops_) {
    for (const Burst& burst : bursts) {
      if (burst.last_ns >= from_ns) summary.drops[kind] += burst.count;
    }
  }
  for (const auto& [gap, until_ns] : gaps_) {
    if (until_ns >= from_ns) summary.gaps.push_back(gap);
  }
  return summary;
}

}  // namespace rocprofd::daemon
