// Summaries of many durations. They are plain values, which any thread may own.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

namespace rocprofd::analysis {

// Exact sums of many durations.
class Moments {
 public:
  void Add(uint64_t ns) {
    ++count_;
    total_ += ns;
    squares_ += static_cast<Wide>(ns) * ns;
    min_ = std::min(min_, ns);
    max_ = std::max(max_, ns);
  }
  void Merge(const Moments& other);

  uint64_t count() const { return count_; }
  uint64_t total() const { return total_; }
  uint64_t min() const { return count_ == 0 ? 0 : min_; }
  uint64_t max() const { return max_; }
  double mean() const { return count_ == 0 ? 0 : static_cast<double>(total_) / count_; }
  // This is the sample standard deviation, and 0 for a single value.
  double standard_deviation() const;
  double VarianceOfMean() const;

 private:
  using Wide = __uint128_t;

  uint64_t count_ = 0;
  uint64_t total_ = 0;
  Wide squares_ = 0;
  uint64_t min_ = UINT64_MAX;
  uint64_t max_ = 0;
};

// Moments, and percentiles to within 1%, in memory that does not grow with the count.
class Distribution {
 public:
  void Add(uint64_t ns) {
    moments_.Add(ns);
    const uint32_t bucket = BucketOf(ns);
    if (bucket - first_bucket_ >= counts_.size()) Cover(bucket);
    ++counts_[bucket - first_bucket_];
  }

  const Moments& moments() const { return moments_; }
  uint64_t count() const { return moments_.count(); }
  uint64_t total() const { return moments_.total(); }

  // The least value that `percent` of the values do not exceed.
  uint64_t Percentile(unsigned percent) const;
  // The count may leave out values within 2% of `ns`.
  uint64_t CountAbove(uint64_t ns) const;

 private:
  // Each power of two is split into 2^kPrecisionBits buckets.
  static constexpr uint32_t kPrecisionBits = 6;

  static uint32_t BucketOf(uint64_t ns) {
    const uint32_t shift = std::bit_width(ns >> (kPrecisionBits + 1));
    return (shift << kPrecisionBits) + (ns >> shift);
  }
  static uint64_t MiddleOf(uint32_t bucket);
  void Cover(uint32_t bucket);

  Moments moments_;
  uint32_t first_bucket_ = 0;
  std::vector<uint64_t> counts_;
};

// Returns how many standard errors chance can explain in the mean of `count` values, of which there
// must be at least two. It follows Student's t at three sigma, which is wider for few values.
inline double NoiseFactor(uint64_t count) { return 3 * (1 + 4.0 / (count - 1)); }

// Divides without a NaN: any share of nothing is 0.
inline double Share(double part, double whole) { return whole == 0 ? 0 : part / whole; }

}  // namespace rocprofd::analysis
