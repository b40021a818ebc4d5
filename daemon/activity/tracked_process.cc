#include "daemon/activity/tracked_process.h"

#include <utility>

#include "capture/unseen_work.h"

namespace rocprofd::daemon {
namespace {

// A tenant whose sessions have spent the quota can still learn where a job hangs.
constexpr uint64_t kGuaranteedBytes = kMB;
// The command line is held twice.
constexpr uint64_t kFixedBytes = sizeof(TrackedProcess) + 8 * kKB;

}  // namespace

TrackedProcess::TrackedProcess(Producer& producer, Ledger& ledger, abi::KindSet kinds,
                               std::function<void(const TrackedProcess&)> on_gone)
    : producer_(&producer),
      identity_(producer.identity()),
      tag_(producer.tag()),
      world_size_(producer.world_size()),
      kinds_(kinds),
      on_gone_(std::move(on_gone)),
      charge_(ledger, identity_.tenant) {
  producer.Attach(*this);
  process_ = producer.Describe();
  first_sync_ = producer.RequestSync();
  Charge();
}

TrackedProcess::~TrackedProcess() {
  if (producer_ == nullptr) return;
  producer_->Detach(*this);
  producer_->RequestSync();
}

v1::ProcessActivity TrackedProcess::Describe(bool answered, size_t max_kernels) const {
  answered &= producer_ != nullptr;
  v1::ProcessActivity activity;
  *activity.mutable_process() = producer_ != nullptr ? producer_->Describe() : process_;
  activity.set_world_size(world_size_);
  activity.set_started_ns(StartTimeNs(identity_.id));
  activity.set_state(ending_    ? v1::ProcessActivity::STATE_ENDED
                     : answered ? v1::ProcessActivity::STATE_ANSWERED
                                : v1::ProcessActivity::STATE_SILENT);
  if (ending_) *activity.mutable_ending() = *ending_;
  std::span<const abi::BlockedQueue> blocked;
  if (answered) blocked = producer_->blocked_queues_untrusted();
  v1::Work& work = *activity.mutable_work() = work_.Describe(blocked, max_kernels);
  for (const v1::Gap gap : unseen_) work.add_unseen(gap);
  work.set_traced_since_ns(since_ns_);
  work.set_traced_from_start(producer_ != nullptr ? producer_->StartedWith(first_sync_)
                                                  : was_traced_from_start_);
  return activity;
}

void TrackedProcess::OnCatalog(const rocprofd_record_t& record) {
  work_.OnCatalog(record);
  Charge();
}

void TrackedProcess::OnEvents(RecordRange records) {
  for (const rocprofd_record_t& record : records) {
    if (abi::IsEventKind(record.kind) && (kinds_ & abi::KindBit(record.kind))) {
      work_.OnEvent(record);
    }
  }
  Charge();
}

void TrackedProcess::OnCompletions(std::span<const abi::Completion> completions) {
  work_.OnCompletions(completions);
  if (!completions.empty()) Charge();
}

void TrackedProcess::OnDrops(unsigned kind, uint64_t count) {
  const unsigned lost = kind == abi::kDroppedRangeEnds ? unsigned{ROCPROFD_KIND_MARKER} : kind;
  if (kinds_ & abi::KindBit(lost)) work_.OnDrops(kind, count);
}

void TrackedProcess::OnGap(v1::Gap gap) {
  // With these, all work is still followed to its end.
  if (gap == v1::GAP_TIMES_TAKEN || capture::HidesOnlyCalls(gap)) return;
  if (capture::KindsHiddenBy(gap) != 0) {
    unseen_.insert(gap);
    return;
  }
  work_.OnDrops(ROCPROFD_KIND_KERNEL_DISPATCH, 1);
  if (gap == v1::GAP_OVER_QUOTA) work_.ForgetWorkInFlight();
}

void TrackedProcess::OnProducerGone(bool program_goes_on) {
  Producer& producer = *std::exchange(producer_, nullptr);
  if (program_goes_on) return on_gone_(*this);
  process_ = producer.Describe();
  was_traced_from_start_ = producer.StartedWith(first_sync_);
  ending_ = EndingOf(identity_.id, *producer.end_watch());
  // A large process may still be giving back its memory.
  if (const auto status = producer.exit_status_untrusted();
      status && ending_->cause_case() == v1::Ending::CAUSE_NOT_SET) {
    ending_->set_exit_status(*status);
  }
  work_.Shrink();
  Charge();
  on_gone_(*this);
}

void TrackedProcess::Charge() {
  const uint64_t bytes = kFixedBytes + work_.bytes();
  charge_.Set(bytes);
  work_.set_full(bytes > kMaxBytes || (bytes > kGuaranteedBytes && charge_.IsOverQuota()));
}

}  // namespace rocprofd::daemon
