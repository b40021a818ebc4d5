#include "client/analysis/busy_time.h"

#include "client/analysis/distribution.h"

namespace rocprofd::analysis {

BusyTime::BusyTime(const SessionSpan& session, Pauses pauses, size_t bins)
    : session_(session), pauses_(std::move(pauses)) {
  const uint64_t length_ns = session.time.length_ns();
  if (bins == 0 || length_ns == 0) return;
  bin_ns_ = (length_ns - 1) / bins + 1;
  bins_.resize((length_ns - 1) / bin_ns_ + 1);
}

void BusyTime::Finish(std::optional<Mark> in_flight) {
  if (kernels_ == 0 && first_untimed_ns_ == UINT64_MAX) return;
  span_ = {std::min(session_.time.first_ns, working_.first_ns),
           std::max(session_.time.last_ns, working_.last_ns)};
  if (session_.knows_beginning && !is_blind_) {
    idle_before_ =
        Unpaused({span_.first_ns, std::min({working_.first_ns, first_untimed_ns_, span_.last_ns})});
  }
  if (session_.knows_end && kernels_ != 0) {
    idle_after_ = KnownIdle({working_.last_ns, span_.last_ns});
  }
  idle_ns_ += idle_before_.length_ns() + idle_after_.length_ns();
  if (!in_flight) return;

  const TimeSpan flight{in_flight->ns, span_.last_ns};
  const uint64_t shared_ns = std::min(flight.length_ns(), busy_ns_ - in_flight->busy_ns);
  in_flight_ns_ = std::min(flight.length_ns() - shared_ns, unknown_ns());
  if (!bins_.empty()) AddToBins(flight);
}

void BusyTime::AddToBins(TimeSpan busy) {
  const TimeSpan timeline = session_.time;
  uint64_t from = TimeSpan{timeline.first_ns, busy.first_ns}.length_ns();
  const uint64_t to =
      TimeSpan{timeline.first_ns, std::min(busy.last_ns, timeline.last_ns)}.length_ns();
  while (from < to) {
    const uint64_t piece = std::min(to - from, bin_ns_ - from % bin_ns_);
    bins_[from / bin_ns_] += piece;
    from += piece;
  }
}

std::vector<double> BusyTime::Utilisation() const {
  std::vector<double> shares(bins_.size());
  for (size_t i = 0; i < bins_.size(); ++i) {
    // Work in flight was added on top of the kernels that ran beside it.
    shares[i] =
        std::min(Share(bins_[i], std::min(bin_ns_, session_.time.length_ns() - i * bin_ns_)), 1.0);
  }
  return shares;
}

}  // namespace rocprofd::analysis
