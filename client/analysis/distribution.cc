#include "client/analysis/distribution.h"

#include <cmath>

namespace rocprofd::analysis {

void Moments::Merge(const Moments& other) {
  count_ += other.count_;
  total_ += other.total_;
  squares_ += other.squares_;
  min_ = std::min(min_, other.min_);
  max_ = std::max(max_, other.max_);
}

double Moments::standard_deviation() const {
  if (count_ < 2) return 0;
  // The subtraction is in integers, since the two terms can agree in more digits than a double has.
  const Wide total_squared = static_cast<Wide>(total_) * total_;
  const Wide whole_part = squares_ - total_squared / count_;
  const double deviations =
      static_cast<double>(whole_part) - static_cast<double>(total_squared % count_) / count_;
  return std::sqrt(std::max(deviations, 0.0) / (count_ - 1));
}

double Moments::VarianceOfMean() const { return Share(std::pow(standard_deviation(), 2), count_); }

uint64_t Distribution::CountAbove(uint64_t ns) const {
  uint64_t count = 0;
  for (size_t i = 0; i < counts_.size(); ++i) {
    if (first_bucket_ + i > BucketOf(ns)) count += counts_[i];
  }
  return count;
}

uint64_t Distribution::MiddleOf(uint32_t bucket) {
  const uint32_t shift = std::max(bucket >> kPrecisionBits, 1u) - 1;
  const uint64_t lowest = uint64_t{bucket - (shift << kPrecisionBits)} << shift;
  return lowest + (uint64_t{1} << shift) / 2;
}

void Distribution::Cover(uint32_t bucket) {
  if (counts_.empty()) first_bucket_ = bucket;
  if (bucket < first_bucket_) {
    counts_.insert(counts_.begin(), first_bucket_ - bucket, 0);
    first_bucket_ = bucket;
  } else {
    counts_.resize(bucket - first_bucket_ + 1);
  }
}

uint64_t Distribution::Percentile(unsigned percent) const {
  const uint64_t wanted = (count() * percent + 99) / 100;
  uint64_t seen = 0;
  for (size_t i = 0; i < counts_.size() && wanted < count(); ++i) {
    seen += counts_[i];
    if (seen < wanted) continue;
    return std::clamp(MiddleOf(first_bucket_ + i), moments_.min(), moments_.max());
  }
  return moments_.max();
}

}  // namespace rocprofd::analysis
