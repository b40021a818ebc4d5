#include "daemon/sessions/recording.h"

#include <algorithm>

#include "base/units.h"
#include "capture/block_decoder.h"
#include "capture/unseen_work.h"

namespace rocprofd::daemon {
namespace {

constexpr size_t kCatalogBlockBytes = kMB;

bool IsCall(unsigned kind) {
  return kind == ROCPROFD_KIND_HSA_CALL || kind == ROCPROFD_KIND_HIP_CALL;
}

bool IsBare(const rocprofd_record_t& record) {
  return record.size == sizeof record && record.data_size == 0;
}

void CountUnfinished(const capture::RecordList& records, v1::KindCount& count) {
  for (const rocprofd_record_t& record : records) {
    if (record.status == ROCPROFD_WORK_DONE) continue;
    if (record.status == ROCPROFD_WORK_IN_FLIGHT) {
      count.set_in_flight(count.in_flight() + 1);
    } else if (record.status == ROCPROFD_WORK_COMPLETION_NOT_SEEN) {
      count.set_completion_not_seen(count.completion_not_seen() + 1);
    } else {
      count.set_untimed(count.untimed() + 1);
    }
  }
}

}  // namespace

Recording::Recording(RecordingContext& context, const v1::Process& process)
    : context_(context), process_(process), open_work_(context.kernel_filter) {
  context_.log.Append(BlockLog::kCatalogLane,
                      capture::MakeMessageBlock(capture::kProcessBlock, process.key(), process));
  process_.clear_command();  // The account names thousands of processes; their blocks say the rest.
}

Recording::~Recording() {
  if (producer_ == nullptr) return;
  producer_->Detach(*this);
  producer_->RequestSync();
}

void Recording::Attach(Producer& producer, bool is_new) {
  if (sync_ != 0) AddGap(v1::GAP_DISCONNECTED);
  const bool first_time = sync_ == 0;
  producer_ = &producer;
  producer.Attach(*this);
  RequestSync();
  if (first_time) first_sync_ = sync_;
  is_new_ = is_new;
}

void Recording::RequestSync() {
  if (producer_ != nullptr) sync_ = producer_->RequestSync();
}

void Recording::CheckStart(bool overdue) {
  if (!first_sync_ || producer_ == nullptr) return;
  if (producer_->HasSynced(*first_sync_)) {
    if (is_new_ && !producer_->StartedWith(*first_sync_)) AddGap(v1::GAP_JOINED_LATE);
    first_sync_.reset();
  } else if (overdue && !is_new_) {
    AddGap(v1::GAP_JOINED_LATE);
    first_sync_.reset();
  }
}

void Recording::Seal(abi::KindSet kinds) {
  for (unsigned kind = 0; kind < abi::kMaxKinds; ++kind) {
    if (kinds & abi::KindBit(kind)) SealKind(kind);
  }
}

void Recording::Finish() {
  if (producer_ != nullptr) {
    if (!HasSynced() && !producer_->DrainAll()) AddGap(v1::GAP_UNREAD);
    CheckStart(/*overdue=*/true);
    producer_->Detach(*this);
    if (WantsCode()) producer_->RequestSync();  // Its last probes may still have asked for code.
  }
  // A GPU carries on while its process is stopped, so only a live agent can say what still runs.
  Close(producer_ != nullptr && HasSynced() ? ROCPROFD_WORK_IN_FLIGHT
                                            : ROCPROFD_WORK_COMPLETION_NOT_SEEN);
}

void Recording::OnProducerGone(bool program_goes_on) {
  if (program_goes_on) AddGap(v1::GAP_DISCONNECTED);
  CheckStart(/*overdue=*/false);
  Close(ROCPROFD_WORK_COMPLETION_NOT_SEEN);
}

void Recording::Close(rocprofd_work_status_t status_of_open_work) {
  // It never answered, so it may have stopped waiting for us and run unrecorded.
  if (first_sync_ && is_new_) AddGap(v1::GAP_JOINED_LATE);
  producer_ = nullptr;
  open_work_.Abandon(status_of_open_work, [&](const rocprofd_record_t& record) { Add(record); });
  if (code_.LacksAny()) AddGap(v1::GAP_CODE_MISSING);
  Seal(capture::kAllKinds);
  gathered_ = {};
  open_work_.filter().ForgetKernelsThatNeverRan();
  code_.ForgetCatalog();
  catalog_seen_ = absl::flat_hash_set<uint64_t>();
}

void Recording::AddGap(v1::Gap gap) {
  if (std::ranges::count(gaps_, gap) == 0) gaps_.push_back(gap);
}

void Recording::Disown(uint16_t kind, uint64_t count) {
  v1::KindCount& counted = counts_[kind];
  counted.set_delivered(counted.delivered() - count);
  counted.set_dropped(counted.dropped() + count);
  context_.buffer_of_kind[kind]->CountDrops(count);
}

v1::ProcessAccount Recording::Describe() const {
  v1::ProcessAccount account;
  *account.mutable_process() = process_;
  for (const auto& [kind, count] : counts_) {
    v1::KindCount& added = *account.add_counts() = count;
    added.set_kind(static_cast<v1::Kind>(kind));
    added.set_produced(count.delivered() + count.dropped());
  }
  for (const v1::Gap gap : gaps_) account.add_gaps(gap);
  if (death_) *account.mutable_death() = *death_;
  return account;
}

uint64_t Recording::MemoryBytes() const {
  uint64_t bytes = sizeof *this + open_work_.bytes() + code_.bytes() +
                   catalog_seen_.capacity() * sizeof(uint64_t);
  for (const capture::RecordList& records : gathered_) bytes += records.capacity();
  return bytes;
}

void Recording::AddProbesTo(abi::Probes& probes) const {
  if (!context_.stopping() || code_.LacksAny()) {
    probes.code_request = std::max(probes.code_request, context_.probes.code_request);
    code_.AddWantedTo(probes);
  }
  if (context_.stopping()) return;
  probes.kinds |= context_.probes.kinds;
  for (const abi::SamplingOrder& order : context_.probes.sampling) {
    if (order.gpu_id != 0) probes.Add(order);
  }
  probes.functions.Add(context_.probes.functions);
  probes.functions_with_arguments.Add(context_.probes.functions_with_arguments);
}

void Recording::OnCatalog(const rocprofd_record_t& record) {
  if (!catalog_seen_.insert(CatalogKey(record)).second) return;
  if (record.kind == ROCPROFD_KIND_KERNEL_SYMBOL) open_work_.filter().AddSymbol(record);
  if (WantsCode()) code_.OnCatalog(record);
  capture::RecordList& list = gathered_[record.kind];
  list.Append(record);
  if (list.bytes() >= kCatalogBlockBytes) SealKind(record.kind);
}

void Recording::OnEvents(RecordRange records) {
  for (auto next = records.begin(); next != records.end();) {
    const rocprofd_record_t& record = *next;
    if (!Wants(record)) {
      if (record.kind == abi::kKindCodePiece && WantsCode()) code_.Add(record);
      ++next;
    } else if (!IsCall(record.kind)) {
      OnOtherEvent(*next++);
    } else if (IsBare(record)) {
      next = GatherBareCalls({next, records.end()});
    } else {
      const bool with_arguments = context_.probes.functions_with_arguments.Has(record.operation);
      Gather(*next++, sizeof record, with_arguments ? record.data_size : 0);
    }
  }
}

inline bool Recording::Wants(const rocprofd_record_t& record) const {
  const abi::Probes& wanted = context_.probes;
  return abi::IsEventKind(record.kind) && (wanted.kinds & abi::KindBit(record.kind)) &&
         record.start_ns >= context_.start_ns && record.start_ns < context_.stop_ns &&
         (!IsCall(record.kind) || wanted.functions.Has(record.operation));
}

// Calls are most of all records, so a run of them is copied at once. Takes at least the first
// record, and returns the first that it left.
capture::RecordList::Iterator Recording::GatherBareCalls(RecordRange records) {
  const rocprofd_record_t* const run = &records.front();
  const uint16_t kind = run->kind;
  capture::RecordList& list = gathered_[kind];
  Buffer& buffer = *context_.buffer_of_kind[kind];
  size_t count = 1;
  auto next = [&] {
    return capture::RecordList::Iterator(reinterpret_cast<const char*>(run + count));
  };
  auto fills_block = [&] { return list.bytes() + count * sizeof *run >= buffer.block_bytes(); };
  while (next() != records.end() && !fills_block() && run[count].kind == kind &&
         IsBare(run[count]) && Wants(run[count])) {
    ++count;
  }
  list.AppendBare({run, count});
  buffer.CountWaiting(count * sizeof *run);
  if (list.bytes() >= buffer.block_bytes()) SealKind(kind);
  return next();
}

void Recording::OnOtherEvent(const rocprofd_record_t& record) {
  if (!IsOnChosenGpu(record)) return;
  if (!capture::FindSchema(record.kind)->ends_later()) return Add(record);
  open_work_.Begin(record, [&](const rocprofd_record_t& whole) { Add(whole); });
}

void Recording::OnCompletions(std::span<const abi::Completion> completions) {
  open_work_.Complete(completions, [&](const rocprofd_record_t& record) { Add(record); });
  const OpenWork::Overflow overflow = open_work_.TakeOverflow();
  if (overflow.work) AddGap(v1::GAP_TOO_MUCH_IN_FLIGHT);
  // Nothing is missing of a range that was given up and never ends.
  if (overflow.range_ends) AddGap(v1::GAP_TOO_MANY_RANGES);
}

void Recording::OnDrops(unsigned kind, uint64_t count) {
  if (kind == abi::kDroppedRangeEnds) OnGap(v1::GAP_RANGE_ENDS_DROPPED);
  if (!(context_.probes.kinds & abi::KindBit(kind))) return;
  counts_[kind].set_dropped(counts_[kind].dropped() + count);
  context_.buffer_of_kind[kind]->CountDrops(count);
}

void Recording::OnGap(v1::Gap gap) {
  const bool is_of_ranges = gap == v1::GAP_RANGE_ENDS_DROPPED || gap == v1::GAP_TOO_MANY_RANGES;
  const abi::KindSet hidden =
      is_of_ranges ? abi::KindBit(ROCPROFD_KIND_MARKER) : capture::KindsHiddenBy(gap);
  if (hidden == 0 || (hidden & context_.probes.kinds)) AddGap(gap);
}

bool Recording::IsOnChosenGpu(const rocprofd_record_t& record) const {
  const Selector& selector = context_.selector;
  switch (record.kind) {
    case ROCPROFD_KIND_KERNEL_DISPATCH:
      return selector.KeepsGpu(abi::As<rocprofd_dispatch_t>(record).gpu_id);
    case ROCPROFD_KIND_PC_SAMPLE:
      return selector.KeepsGpu(abi::As<rocprofd_pc_sample_t>(record).gpu_id);
    case ROCPROFD_KIND_MEMORY_COPY:
      return selector.KeepsGpu(abi::As<rocprofd_copy_t>(record).source_gpu_id) ||
             selector.KeepsGpu(abi::As<rocprofd_copy_t>(record).destination_gpu_id);
    case ROCPROFD_KIND_MEMORY_ALLOCATION: {
      const uint32_t gpu_id = abi::As<rocprofd_allocation_t>(record).gpu_id;
      return gpu_id == 0 || selector.KeepsGpu(gpu_id);
    }
    default:
      return true;
  }
}

void Recording::Add(const rocprofd_record_t& record) {
  if (WantsCode() && code_.OnEvent(record)) RequestSync();
  Gather(record, record.size, record.data_size);
}

void Recording::AddIfChosen(const rocprofd_record_t& record) {
  if ((context_.probes.kinds & abi::KindBit(record.kind)) && IsOnChosenGpu(record) &&
      open_work_.Keeps(record)) {
    Add(record);
  }
}

inline void Recording::Gather(const rocprofd_record_t& record, uint16_t struct_size,
                              uint32_t data_size) {
  capture::RecordList& list = gathered_[record.kind];
  Buffer& buffer = *context_.buffer_of_kind[record.kind];
  buffer.CountWaiting(abi::TotalSize(list.Append(record, struct_size, data_size)));
  if (list.bytes() >= buffer.block_bytes()) [[unlikely]] {
    SealKind(record.kind);
  }
}

void Recording::SealKind(unsigned kind) {
  capture::RecordList& records = gathered_[kind];
  if (records.empty()) return;
  const capture::Schema& schema = *capture::FindSchema(kind);
  std::string block = capture::MakeRecordBlock(context_.encoder, schema, process_.key(), records);
  if (!abi::IsEventKind(kind)) {
    context_.log.Append(BlockLog::kCatalogLane, std::move(block));
    return records.Clear();
  }
  Seal(~capture::EventKinds());  // Names precede the records that need them.
  Buffer& buffer = *context_.buffer_of_kind[kind];
  v1::KindCount& count = counts_[kind];
  if (buffer.Store(std::move(block))) {
    count.set_delivered(count.delivered() + records.count());
    if (schema.ends_later()) CountUnfinished(records, count);
  } else {
    count.set_dropped(count.dropped() + records.count());
    buffer.CountDrops(records.count());
  }
  records.Clear();
}

}  // namespace rocprofd::daemon
