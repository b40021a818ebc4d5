#include "client/analysis/busy_time.h"

#include "client/analysis/distribution.h"

namespace rocprofd::analysis {

BusyTime::BusyTime(TimeSpan timeline, size_t bins) : timeline_(timeline) {
  if (bins == 0 || timeline.length_ns() == 0) return;
  bin_ns_ = (timeline.length_ns() - 1) / bins + 1;
  bins_.resize((timeline.length_ns() - 1) / bin_ns_ + 1);
}

void BusyTime::AddToBins(TimeSpan busy) {
  uint64_t from = TimeSpan{timeline_.first_ns, busy.first_ns}.length_ns();
  const uint64_t to =
      TimeSpan{timeline_.first_ns, std::min(busy.last_ns, timeline_.last_ns)}.length_ns();
  while (from < to) {
    const uint64_t piece = std::min(to - from, bin_ns_ - from % bin_ns_);
    bins_[from / bin_ns_] += piece;
    from += piece;
  }
}

std::vector<double> BusyTime::Utilisation() const {
  std::vector<double> shares(bins_.size());
  for (size_t i = 0; i < bins_.size(); ++i) {
    shares[i] = Share(bins_[i], std::min(bin_ns_, timeline_.length_ns() - i * bin_ns_));
  }
  return shares;
}

}  // namespace rocprofd::analysis
