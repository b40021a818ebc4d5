#include "client/analysis/collectives.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "client/analysis/collective_terms.h"
#include "client/analysis/distribution.h"
#include "client/analysis/kernel_family.h"

namespace rocprofd::analysis {
namespace {

constexpr abi::KindSet kCollectives = abi::KindBit(ROCPROFD_KIND_COLLECTIVE);
constexpr abi::KindSet kDispatches = abi::KindBit(ROCPROFD_KIND_KERNEL_DISPATCH);
// Some rank is always last. One is called late only if the waiting matters, and is mostly for it.
constexpr double kLeastWaitingShare = 0.1;
constexpr uint64_t kLeastOperations = 5;
constexpr double kLeastLateShare = 2.0 / 3;

// Spans of time on each GPU, which Merge() makes disjoint.
class SpansByGpu {
 public:
  void Add(uint32_t gpu_id, TimeSpan span) { spans_[gpu_id].push_back(span); }

  void Merge() {
    for (auto& [gpu_id, spans] : spans_) JoinOverlaps(spans);
  }

  uint64_t OverlapWith(uint32_t gpu_id, TimeSpan other) const {
    const auto found = spans_.find(gpu_id);
    if (found == spans_.end()) return 0;
    uint64_t ns = 0;
    for (auto span =
             std::ranges::upper_bound(found->second, other.first_ns, {}, &TimeSpan::last_ns);
         span != found->second.end() && span->first_ns < other.last_ns; ++span) {
      ns += span->Overlap(other).length_ns();
    }
    return ns;
  }

 private:
  std::map<uint32_t, std::vector<TimeSpan>> spans_;
};

// Reads the collective kernels of one process.
class ProcessReader {
 public:
  ProcessReader(CaptureView& view, const Process& process) : view_(view), process_(process) {}

  absl::Status Read() {
    RETURN_IF_ERROR(ForEach<rocprofd_collective_t>(kCollectives, &ProcessReader::AddOperation));
    RETURN_IF_ERROR(ForEach<rocprofd_dispatch_t>(kDispatches, &ProcessReader::AddIfCollective));
    collective_time_.Merge();
    RETURN_IF_ERROR(ForEach<rocprofd_dispatch_t>(kDispatches, &ProcessReader::AddIfCompute));
    compute_time_.Merge();
    auto find_overlap = [&](CollectiveKernel& kernel) {
      kernel.overlap_ns = compute_time_.OverlapWith(kernel.gpu_id, kernel.time);
    };
    for (auto& [launch_id, kernel] : with_calls) find_overlap(kernel);
    std::ranges::for_each(without_calls, find_overlap);
    return absl::OkStatus();
  }

  CollectiveKernels with_calls;
  std::vector<CollectiveKernel> without_calls;

 private:
  template <typename Record>
  absl::Status ForEach(abi::KindSet kinds, void (ProcessReader::*add)(const Record&)) {
    return view_.ForEach({kinds, &process_}, [&](const Process&, const rocprofd_record_t& record) {
      if (IsTimed(record)) (this->*add)(abi::As<Record>(record));
      return absl::OkStatus();
    });
  }

  void AddOperation(const rocprofd_collective_t& call) {
    if (call.launch_id == 0) return;
    const unsigned operation = call.record.operation;
    CollectiveKernel& kernel = with_calls[call.launch_id];
    if (kernel.operations++ == 0) {
      kernel.name = OperationName(operation);
      kernel.communicator = call.communicator;
      kernel.sequence = call.sequence;
      kernel.rank = call.rank;
      kernel.ranks = call.ranks;
      kernel.data_type = call.data_type;
    } else if (kernel.name != OperationName(operation)) {
      const bool only_exchanges = IsPointToPoint(operation) &&
                                  exchanged_.contains(call.launch_id) && kernel.name != "Group";
      kernel.name = only_exchanges ? "SendRecv" : "Group";
    }
    if (WaitsForAll(operation)) {
      const bool is_first = !std::exchange(kernel.waits_for_all, true);
      kernel.sequence = is_first ? call.sequence : std::min(kernel.sequence, call.sequence);
    }
    uint64_t added = call.bytes;
    if (IsPointToPoint(operation)) {
      // A link carries both directions at once.
      auto& [sent, received] = exchanged_[call.launch_id];
      const uint64_t before = std::max(sent, received);
      (operation == ROCPROFD_SEND ? sent : received) += call.bytes;
      added = std::max(sent, received) - before;
    }
    kernel.bytes += added;
    kernel.bus_bytes += added * BusFactor(operation, call.ranks);
  }

  Family FamilyOfKernel(NameId name) {
    const auto [entry, is_new] = families_.try_emplace(name);
    if (is_new) entry->second = FamilyOf(view_.names()[name]);
    return entry->second;
  }

  void AddIfCollective(const rocprofd_dispatch_t& dispatch) {
    const auto called = with_calls.find(dispatch.work.hip_correlation_id);
    const NameId name = view_.names().IdOf(process_, dispatch.work.record);
    const bool has_call = called != with_calls.end();
    if (!has_call && FamilyOfKernel(name) != Family::kCollective) return;
    CollectiveKernel& kernel = has_call ? called->second : without_calls.emplace_back();
    if (!has_call) kernel.name = view_.names()[name];
    // HIP may run kernels of its own for a launch, and those come first.
    if (dispatch.work.id < kernel.dispatch_id) return;
    kernel.dispatch_id = dispatch.work.id;
    kernel.gpu_id = dispatch.gpu_id;
    kernel.time = {dispatch.work.record.start_ns, dispatch.work.record.end_ns};
    collective_time_.Add(kernel.gpu_id, kernel.time);
  }

  void AddIfCompute(const rocprofd_dispatch_t& dispatch) {
    const TimeSpan time{dispatch.work.record.start_ns, dispatch.work.record.end_ns};
    if (collective_time_.OverlapWith(dispatch.gpu_id, time) == 0) return;
    const Family family = FamilyOfKernel(view_.names().IdOf(process_, dispatch.work.record));
    if (family != Family::kCollective && family != Family::kCopy &&
        !with_calls.contains(dispatch.work.hip_correlation_id)) {
      compute_time_.Add(dispatch.gpu_id, time);
    }
  }

  CaptureView& view_;
  const Process& process_;
  // The bytes that each launch sends and receives.
  absl::flat_hash_map<uint64_t, std::pair<uint64_t, uint64_t>> exchanged_;
  absl::flat_hash_map<NameId, Family> families_;
  SpansByGpu collective_time_, compute_time_;
};

bool CanBeMatched(const CollectiveKernel& kernel) {
  return kernel.waits_for_all && kernel.communicator != 0 && kernel.dispatch_id != 0;
}

}  // namespace

double CollectiveKernel::BusBandwidth() const {
  return Share(bus_bytes, transfer_ns.value_or(time.length_ns()));
}

double CollectiveTotal::BusBandwidth() const {
  return Share(Share(bus_bytes, kernels),
               matched != 0 ? Share(transfer_ns, matched) : Share(total_ns, kernels));
}

absl::StatusOr<Collectives> Collectives::Read(CaptureView& view, bool without_calls) {
  Collectives all(view);
  absl::flat_hash_map<std::tuple<std::string_view, uint64_t, uint8_t, uint32_t>, uint32_t> places;
  auto add = [&](const Process& process, const CollectiveKernel& kernel) {
    if (kernel.dispatch_id == 0) return;
    Match* match =
        CanBeMatched(kernel) ? &all.matches_[{kernel.communicator, kernel.sequence}] : nullptr;
    // The ranks of one operation may differ in size, and stay together under the first's.
    uint32_t place = match != nullptr ? match->total : 0;
    if (match == nullptr || match->kernels == 0) {
      const auto [entry, is_new] = places.try_emplace(
          {kernel.name, kernel.bytes, kernel.data_type, kernel.ranks}, all.totals_.size());
      if (is_new) {
        all.totals_.push_back(
            {kernel.name, kernel.operations != 0, kernel.bytes, kernel.data_type, kernel.ranks});
      }
      place = entry->second;
    }
    CollectiveTotal& total = all.totals_[place];
    const uint64_t ns = kernel.time.length_ns();
    ++total.kernels;
    total.total_ns += ns;
    total.overlap_ns += kernel.overlap_ns;
    total.bus_bytes += kernel.bus_bytes;
    if (match == nullptr) return;
    match->total = place;
    ++match->kernels;
    match->total_ns += ns;
    if (ns < match->shortest_ns)
      std::tie(match->shortest_ns, match->shortest) = std::pair(ns, &process);
  };
  for (const Process& process : view.processes()) {
    if (!without_calls && !(process.kinds & kCollectives)) continue;
    ProcessReader reader(view, process);
    RETURN_IF_ERROR(reader.Read());
    for (const auto& [launch_id, kernel] : reader.with_calls) add(process, kernel);
    for (const CollectiveKernel& kernel : reader.without_calls) add(process, kernel);
  }
  all.SplitWaiting();
  std::ranges::sort(all.totals_, std::greater(), [](const CollectiveTotal& total) {
    return std::tuple(total.total_ns, total.name, total.bytes);
  });
  return all;
}

void Collectives::SplitWaiting() {
  // The waiting time, by the index of a total and by the process that was waited for.
  absl::flat_hash_map<std::pair<uint32_t, const Process*>, uint64_t> waited_for;
  std::vector<uint64_t> operations(totals_.size()), whole(totals_.size());
  for (const auto& [key, match] : matches_) {
    if (match.kernels < 2) continue;
    CollectiveTotal& total = totals_[match.total];
    const uint64_t transfer_ns = match.shortest_ns * match.kernels;
    ++operations[match.total];
    total.matched += match.kernels;
    total.transfer_ns += transfer_ns;
    total.waiting_ns += match.total_ns - transfer_ns;
    waited_for[{match.total, match.shortest}] += match.total_ns - transfer_ns;
    if (match.kernels >= total.ranks) whole[match.total] += match.kernels;
  }
  // At the two ends of a session, a few operations always lack some ranks.
  for (size_t i = 0; i < totals_.size(); ++i)
    totals_[i].lacks_ranks = 2 * whole[i] < totals_[i].matched;
  for (const auto& [key, ns] : waited_for) {
    CollectiveTotal& total = totals_[key.first];
    const double share = Share(ns, total.waiting_ns);
    if (operations[key.first] < kLeastOperations || share < kLeastLateShare ||
        Share(total.waiting_ns, total.total_ns) < kLeastWaitingShare)
      continue;
    total.late = key.second;
    total.late_share = share;
  }
}

absl::StatusOr<CollectiveKernels> Collectives::KernelsOf(const Process& process) const {
  if (!(process.kinds & kCollectives)) return CollectiveKernels();
  ProcessReader reader(*view_, process);
  RETURN_IF_ERROR(reader.Read());
  for (auto& [launch_id, kernel] : reader.with_calls) {
    const auto match = matches_.find({kernel.communicator, kernel.sequence});
    if (!CanBeMatched(kernel) || match == matches_.end() || match->second.kernels < 2) continue;
    kernel.transfer_ns = match->second.shortest_ns;
    kernel.last_to_arrive = match->second.shortest;
  }
  return std::move(reader.with_calls);
}

}  // namespace rocprofd::analysis
