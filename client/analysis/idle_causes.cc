#include "client/analysis/idle_causes.h"

#include <re2/re2.h>

#include <algorithm>

#include "capture/copies.h"
#include "client/analysis/name_parts.h"

namespace rocprofd::analysis {
namespace {

constexpr size_t kBatchSize = 1 << 16;
constexpr size_t kMaxDetails = 1000;
// An eager framework spends up to about this long on each operator.
constexpr uint64_t kShortHostNs = 50 * kMicrosecond;

IdleCause CauseOfFunction(const std::string& name) {
  constexpr std::pair<const char*, IdleCause> kRules[] = {
      {"Launch|CallConfiguration|_write_index|signal_store", IdleCause::kLaunchCalls},
      {"Synchronize|signal_wait", IdleCause::kSynchronization},
      {"(Module|Library)Load|^hsa_(executable|code_object)_", IdleCause::kCodeLoading},
      {"^hip(Drv)?Mem(cpy|set)|memory_(async_|copy|fill)", IdleCause::kCopies},
      {"[Aa]lloc|[Ff]ree|^hipMem(Create|Map|Unmap|Release)|_vmem_", IdleCause::kAllocation}};
  for (const auto& [pattern, cause] : kRules) {
    if (RE2::PartialMatch(name, pattern)) return cause;
  }
  return IdleCause::kOtherCalls;
}

IdleCause CauseOfStall(const rocprofd_record_t& stall) {
  if (stall.kind == ROCPROFD_KIND_SCRATCH_MEMORY) return IdleCause::kScratch;
  if (stall.operation == ROCPROFD_DRIVER_QUEUE_EVICTION) return IdleCause::kEviction;
  return stall.operation == ROCPROFD_DRIVER_RESET ? IdleCause::kReset : IdleCause::kPaging;
}

// Returns the outermost kind of call that was recorded, since each kind here encloses those after
// it.
abi::KindSet CallsOf(const Process& process) {
  for (const rocprofd_kind_t kind :
       {ROCPROFD_KIND_HIP_CALL, ROCPROFD_KIND_HSA_CALL, ROCPROFD_KIND_MEMORY_ALLOCATION}) {
    if (process.kinds & abi::KindBit(kind)) return abi::KindBit(kind);
  }
  return 0;
}

// Visits each of the sorted waits that an event overlaps, with the overlap.
template <typename Wait, typename Visit>
void ForEachOverlap(std::vector<Wait>& waits, const rocprofd_record_t& event, Visit visit) {
  auto wait = std::ranges::upper_bound(waits, event.start_ns, {},
                                       [](const Wait& each) { return each.span.last_ns; });
  for (; wait != waits.end() && wait->span.first_ns < event.end_ns; ++wait) {
    visit(*wait, wait->span.Overlap({event.start_ns, event.end_ns}));
  }
}

// Code cannot have begun to load before an event that ended earlier.
void Narrow(TimeSpan& loading, uint64_t event_end_ns) {
  if (event_end_ns <= loading.last_ns) loading.first_ns = std::max(loading.first_ns, event_end_ns);
}

}  // namespace

std::string_view NameOf(IdleCause cause) {
  constexpr std::string_view kNames[] = {"host",
                                         "between_launches",
                                         "launch_calls",
                                         "code_loading",
                                         "allocation",
                                         "synchronization",
                                         "other_calls",
                                         "launch_latency",
                                         "queued",
                                         "copies",
                                         "before_first_kernel",
                                         "after_last_kernel",
                                         "scratch",
                                         "eviction",
                                         "paging",
                                         "reset"};
  return kNames[static_cast<size_t>(cause)];
}

absl::StatusOr<CodeLoads> ReadCodeLoads(CaptureView& view) {
  CodeLoads loads(view.processes().size());
  absl::flat_hash_map<const capture::ProcessCatalog*, uint32_t> indices;
  for (const Process& process : view.processes()) indices[process.catalog] = process.index;
  auto add = [&](const capture::ProcessCatalog& catalog, const rocprofd_code_object_t& code) {
    const auto index = indices.find(&catalog);
    if (index != indices.end() && code.record.operation == ROCPROFD_CREATED)
      loads[index->second].push_back(code.record.start_ns);
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(view.ForEachCodeObject(add));
  for (std::vector<uint64_t>& times : loads) std::ranges::sort(times);
  return loads;
}

void IdleCauses::Keep(const Gap& gap) {
  if (gap.span.length_ns() == 0) return;
  Waits& waits = waits_[{gap.process->index, gap.gpu_id}];
  waits.gpu_id = gap.gpu_id;
  const uint64_t launch_ns = std::clamp(gap.submit_ns, gap.span.first_ns, gap.span.last_ns);
  if (const TimeSpan span{gap.span.first_ns, launch_ns}; span.length_ns() != 0) {
    HostWait& wait = waits.before_launch.emplace_back(
        HostWait{{span, gap.phase}, gap.thread_id, span.length_ns()});
    // Every program loads code before its first kernel, and does much else then.
    if (gap.phase != Phase::kBeforeFirstKernel)
      wait.loading = {span.first_ns, LastLoadIn(*gap.process, span)};
  }
  if (const TimeSpan span{launch_ns, gap.span.last_ns}; span.length_ns() != 0) {
    waits.after_launch.push_back({span, gap.phase});
  }
  if (++kept_ == kBatchSize) Flush();
}

void IdleCauses::Flush() {
  std::map<uint32_t, std::vector<Waits*>> by_process;
  for (auto& [key, waits] : waits_) by_process[key.first].push_back(&waits);
  for (const auto& [index, all] : by_process) {
    if (status_.ok()) status_ = Explain(view_.processes()[index], all);
  }
  waits_.clear();
  kept_ = 0;
}

absl::Status IdleCauses::Explain(const Process& process, const std::vector<Waits*>& all) {
  TimeSpan hull;
  bool waited_for_host = false;
  auto prepare = [&](auto& waits) {
    if (waits.empty()) return;
    auto start = [](const Wait& wait) { return wait.span.first_ns; };
    if (!std::ranges::is_sorted(waits, {}, start)) std::ranges::sort(waits, {}, start);
    hull.Include(waits.front().span.first_ns);
    hull.Include(waits.back().span.last_ns);
  };
  for (Waits* waits : all) {
    prepare(waits->before_launch);
    prepare(waits->after_launch);
    waited_for_host |= !waits->before_launch.empty();
  }

  Scope scope{.kinds = abi::KindBit(ROCPROFD_KIND_MEMORY_COPY),
              .process = &process,
              .times = {&hull, 1},
              .details = capture::Details::kSkip};
  RETURN_IF_ERROR(view_.ForEachInOrder(scope, [&](const Process&, const rocprofd_record_t& copy) {
    if (!IsTimed(copy) || capture::IsCopyByKernel(copy)) return absl::OkStatus();
    for (Waits* waits : all) AddCopy(copy, *waits);
    return absl::OkStatus();
  }));
  scope.kinds = kStallKinds;
  RETURN_IF_ERROR(view_.ForEachInOrder(scope, [&](const Process&, const rocprofd_record_t& stall) {
    for (Waits* waits : all) AddStall(stall, *waits);
    return absl::OkStatus();
  }));
  scope.kinds = waited_for_host ? CallsOf(process) | abi::KindBit(ROCPROFD_KIND_MARKER) : 0;
  RETURN_IF_ERROR(view_.ForEach(scope, [&](const Process&, const rocprofd_record_t& record) {
    if (!IsTimed(record)) return absl::OkStatus();
    for (Waits* waits : all) {
      if (record.kind == ROCPROFD_KIND_MARKER) {
        AddRange(record, *waits);
      } else {
        AddCall(process, record, *waits);
      }
    }
    return absl::OkStatus();
  }));

  for (Waits* waits : all) {
    for (HostWait& wait : waits->before_launch) Settle(wait);
    for (const Wait& wait : waits->after_launch) Settle(wait);
  }
  return absl::OkStatus();
}

void IdleCauses::AddCopy(const rocprofd_record_t& copy, Waits& waits) {
  // Several engines may copy at once, and that time counts once.
  auto add = [](Wait& wait, TimeSpan overlap) {
    overlap.first_ns = std::max(overlap.first_ns, wait.copied_until_ns);
    wait.copy_ns += overlap.length_ns();
    wait.copied_until_ns = std::max(wait.copied_until_ns, overlap.last_ns);
  };
  ForEachOverlap(waits.after_launch, copy, add);
  ForEachOverlap(waits.before_launch, copy, [&](HostWait& wait, TimeSpan overlap) {
    add(wait, overlap);
    Narrow(wait.loading, copy.end_ns);
  });
}

// A stall explains only time after the launch. Before that, the kernel waits for the host whatever
// else goes on.
void IdleCauses::AddStall(const rocprofd_record_t& stall, Waits& waits) {
  auto is_there = [&](const capture::Field& gpu) { return gpu.Read(stall) == waits.gpu_id; };
  if (waits.gpu_id != 0 &&
      std::ranges::none_of(capture::FieldsWithRole(stall.kind, capture::Role::kGpu), is_there)) {
    return;
  }
  ForEachOverlap(waits.after_launch, stall, [&](Wait& wait, TimeSpan overlap) {
    overlap.first_ns = std::max(overlap.first_ns, wait.stalled_until_ns);
    Credit({CauseOfStall(stall)}, overlap.length_ns(), wait.phase == Phase::kSteady);
    wait.stalled_ns += overlap.length_ns();
    wait.stalled_until_ns = std::max(wait.stalled_until_ns, overlap.last_ns);
  });
}

void IdleCauses::AddRange(const rocprofd_record_t& range, Waits& waits) {
  std::optional<uint32_t> detail;
  ForEachOverlap(waits.before_launch, range, [&](HostWait& wait, TimeSpan overlap) {
    if (wait.span.length_ns() < kShortHostNs) return;
    if (range.thread_id != wait.thread_id && !IsMarker(range, ROCPROFD_MARKER_PROCESS_RANGE))
      return;
    Narrow(wait.loading, range.end_ns);
    if (overlap.length_ns() < wait.span.length_ns() / 2) return;
    if (DurationOf(range) >= wait.range_length_ns) return;
    if (!detail) detail = Intern(WithoutNumbers(abi::DataOf(range)));
    wait.range = *detail;
    wait.range_length_ns = DurationOf(range);
    wait.range_overlap_ns = overlap.length_ns();
  });
}

void IdleCauses::AddCall(const Process& process, const rocprofd_record_t& call, Waits& waits) {
  ForEachOverlap(waits.before_launch, call, [&](HostWait& wait, TimeSpan overlap) {
    if (call.thread_id != wait.thread_id) return;
    Key key = KeyOfCall(process, call);
    Narrow(wait.loading, call.end_ns);
    if (key.cause == IdleCause::kSynchronization) {
      wait.synchronization_ns += overlap.length_ns();  // The call may be waiting for a copy.
      return;
    }
    // HIP loads a kernel's code within its first launch, which then lasts as long as the load.
    const uint64_t load_ns = LastLoadIn(process, {call.start_ns, call.end_ns});
    if (load_ns != 0 && key.cause != IdleCause::kOtherCalls) key = {IdleCause::kCodeLoading};
    if (load_ns != 0 && load_ns >= wait.loading.last_ns) wait.loading = {};
    if (key.cause == IdleCause::kCopies) wait.copy_calls_ns += overlap.length_ns();
    Take(wait, key, overlap.length_ns());
  });
}

// Divides what AddCall() has left of a wait among the other causes, the most specific first.
void IdleCauses::Settle(HostWait& wait) {
  Take(wait, {IdleCause::kCopies}, wait.copy_ns - std::min(wait.copy_ns, wait.copy_calls_ns));
  Take(wait, {IdleCause::kSynchronization}, wait.synchronization_ns);
  Take(wait, {IdleCause::kCodeLoading, 0, /*is_upper_bound=*/true}, wait.loading.length_ns());
  Take(wait, {IdleCause::kHost, wait.range}, wait.range_overlap_ns);
  IdleCause rest = IdleCause::kHost;
  if (wait.span.length_ns() < kShortHostNs) rest = IdleCause::kBetweenLaunches;
  if (wait.phase == Phase::kBeforeFirstKernel) rest = IdleCause::kBeforeFirstKernel;
  Take(wait, {rest}, wait.unexplained_ns);
}

void IdleCauses::Settle(const Wait& wait) {
  const uint64_t copy_ns = std::min(wait.copy_ns, wait.span.length_ns() - wait.stalled_ns);
  Credit({IdleCause::kCopies}, copy_ns, wait.phase == Phase::kSteady);
  const uint64_t rest_ns = wait.span.length_ns() - wait.stalled_ns - copy_ns;
  if (rest_ns <= kLongLatencyNs) {
    latency_ns_[wait.phase == Phase::kSteady] += rest_ns;
  } else {
    Credit({IdleCause::kQueued}, rest_ns, wait.phase == Phase::kSteady);
  }
}

IdleCauses::Key IdleCauses::KeyOfCall(const Process& process, const rocprofd_record_t& call) {
  if (call.kind == ROCPROFD_KIND_MEMORY_ALLOCATION) return {IdleCause::kAllocation};
  const auto [entry, is_new] = key_by_function_.try_emplace(call.operation);
  if (is_new) {
    const std::string name(process.catalog->NameOf(call));
    const IdleCause cause = CauseOfFunction(name);
    entry->second = {cause, cause == IdleCause::kOtherCalls ? Intern(name) : 0};
  }
  return entry->second;
}

uint32_t IdleCauses::Intern(const std::string& detail) {
  if (const auto known = detail_ids_.find(detail); known != detail_ids_.end()) return known->second;
  if (details_.size() == kMaxDetails || detail.empty()) return 0;
  details_.push_back(detail);
  return detail_ids_[detail] = details_.size() - 1;
}

// Returns when the last code load within `span` ended, or 0 if there was none.
uint64_t IdleCauses::LastLoadIn(const Process& process, TimeSpan span) const {
  const std::vector<uint64_t>& times = loads_[process.index];
  const auto after = std::ranges::upper_bound(times, span.last_ns);
  return after != times.begin() && after[-1] >= span.first_ns ? after[-1] : 0;
}

void IdleCauses::Take(HostWait& wait, Key key, uint64_t ns) {
  ns = std::min(ns, wait.unexplained_ns);
  wait.unexplained_ns -= ns;
  Credit(key, ns, wait.phase == Phase::kSteady);
}

void IdleCauses::Credit(Key key, uint64_t ns, bool is_steady) {
  if (ns == 0) return;
  IdleShare& share = shares_[key];
  share.ns += ns;
  if (is_steady) share.steady_ns += ns;
}

absl::StatusOr<std::vector<IdleShare>> IdleCauses::Finish() && {
  Flush();
  RETURN_IF_ERROR(status_);
  for (const bool is_steady : {false, true})
    Credit({IdleCause::kLaunchLatency}, latency_ns_[is_steady], is_steady);
  std::vector<IdleShare> shares;
  shares.reserve(shares_.size());
  for (const auto& [key, share] : shares_) {
    shares.push_back(
        {key.cause, details_[key.detail], key.is_upper_bound, share.ns, share.steady_ns});
  }
  std::ranges::stable_sort(shares, std::greater(), &IdleShare::ns);
  return shares;
}

}  // namespace rocprofd::analysis
