#include "daemon/process/busy_time.h"

#include <algorithm>

namespace rocprofd::daemon {
namespace {

constexpr size_t kMaxSpans = 128;

}  // namespace

BusyTime::Span BusyTime::Span::Part(uint64_t from, uint64_t until) const {
  const double share = static_cast<double>(busy_ns) / static_cast<double>(until_ns - from_ns);
  const auto busy = static_cast<uint64_t>(share * static_cast<double>(until - from));
  return {from, until, std::min(busy, until - from)};
}

void BusyTime::Add(uint64_t start_ns, uint64_t end_ns) {
  if (start_ns >= end_ns) return;
  if (spans_.size() + 2 > kMaxSpans) Coarsen();
  if (start_ns < until_ns()) return Cover(start_ns, end_ns);
  spans_.push_back({start_ns, end_ns, end_ns - start_ns});
  ns_ += end_ns - start_ns;
}

void BusyTime::Cover(uint64_t start_ns, uint64_t end_ns) {
  auto first = spans_.end();
  while (first != spans_.begin() && first[-1].until_ns > start_ns) --first;
  auto last = first;
  for (; last != spans_.end() && last->from_ns < end_ns; ++last) ns_ -= last->busy_ns;

  Span pieces[3];
  size_t count = 0;
  if (first != last && first->from_ns < start_ns)
    pieces[count++] = first->Part(first->from_ns, start_ns);
  pieces[count++] = {start_ns, end_ns, end_ns - start_ns};
  if (first != last && last[-1].until_ns > end_ns)
    pieces[count++] = last[-1].Part(end_ns, last[-1].until_ns);
  for (size_t i = 0; i < count; ++i) ns_ += pieces[i].busy_ns;
  spans_.insert(spans_.erase(first, last), pieces, pieces + count);
}

// Joins the pairs of the older half.
void BusyTime::Coarsen() {
  const size_t pairs = spans_.size() / 4;
  for (size_t i = 0; i < pairs; ++i) {
    const Span &early = spans_[2 * i], &late = spans_[2 * i + 1];
    spans_[i] = {early.from_ns, late.until_ns, early.busy_ns + late.busy_ns};
  }
  spans_.erase(spans_.begin() + pairs, spans_.begin() + 2 * pairs);
}

}  // namespace rocprofd::daemon
