#include "daemon/sessions/recording.h"

#include <algorithm>

#include "capture/unseen_work.h"
#include "daemon/host/tenant_queues.h"

namespace rocprofd::daemon {
namespace {

bool IsBare(const rocprofd_record_t& record) {
  return record.size == sizeof record && record.data_size == 0;
}

void CountUnfinished(uint16_t status, v1::KindCount& count) {
  if (status == ROCPROFD_WORK_IN_FLIGHT) {
    count.set_in_flight(count.in_flight() + 1);
  } else if (status == ROCPROFD_WORK_COMPLETION_NOT_SEEN) {
    count.set_completion_not_seen(count.completion_not_seen() + 1);
  } else {
    count.set_untimed(count.untimed() + 1);
  }
}

// The time by which a session chooses among records that end later.
uint64_t SubmittedAt(const rocprofd_record_t& record) {
  return capture::IsWork(record.kind) ? abi::As<rocprofd_work_t>(record).submit_ns
                                      : record.start_ns;
}

std::vector<v1::GpuFault> GpuFaultsDuring(const ProcessModel& model, Interval time) {
  std::vector<v1::GpuFault> faults;
  std::ranges::copy_if(model.gpu_faults, std::back_inserter(faults), [&](const auto& fault) {
    return time.Overlaps({fault.time_ns(), fault.time_ns()});
  });
  return faults;
}

}  // namespace

Recording::Recording(RecordingContext& context, v1::Process description, const Tenant& tenant)
    : context_(context),
      output_(context.store, std::move(description), tenant),
      from_ns_(context.start_ns),
      filter_(context.kernels, context.loop, ComputeQueueOf(context.owner), *this),
      stored_names_([this](const rocprofd_record_t& name) { output_.Append(name); }),
      code_(context.code, output_.key()) {}

Recording::~Recording() {
  if (is_attached_) process_->RequestSync();
  Unsubscribe();
}

void Recording::Follow(Process& process, bool is_new) {
  if (process_.get() != &process) {
    Unsubscribe();
    process_ = process.shared_from_this();
    process.Subscribe(*this, /*wants_submissions=*/!context_.kernels.keeps_all());
  }
  has_followed_ = true;
  if (!output_.is_in_capture()) output_.set_description(process.Describe());
  if (process.has_ended()) death_ = process.model().death;
  if (process.producer() == nullptr) return;
  output_.AddToCapture();
  const bool is_first = !std::exchange(has_had_agent_, true);
  if (process.is_passive()) return AddGap(v1::GAP_PASSIVE_AGENT);
  if (!is_first) AddGap(v1::GAP_DISCONNECTED);
  is_attached_ = true;
  is_new_ = is_new;
  UseNames(&process.model().names);
  if (const auto& pause = process.producer()->current_pause()) OnPause(*pause);
  RequestSync();
  if (is_first) first_sync_ = sync_;
}

void Recording::UseNames(const Catalog* names) {
  names_ = names;
  if (names == nullptr) return;
  output_.AddToCapture();
  for (const NamePtr& name : names->OtherNames(kNever)) stored_names_.Use(name, names);
}

void Recording::KeepGpuFaults(const ProcessModel& model, Interval time) {
  gpu_faults_ = GpuFaultsDuring(model, time);
}

void Recording::Unsubscribe() {
  if (process_) KeepGpuFaults(process_->model(), {context_.start_ns, context_.stop_ns});
  if (process_) std::exchange(process_, nullptr)->Unsubscribe(*this);
  names_ = nullptr;
}

void Recording::RequestSync() {
  if (is_attached_) sync_ = process_->RequestSync();
}

void Recording::OnSynced() {
  if (first_sync_ && process_->HasSynced(*first_sync_)) {
    const bool is_late = is_new_ ? !process_->producer()->StartedWith(first_sync_->number)
                                 : context_.loop.NowNs() >= context_.start_ns + kAgentTimeoutNs;
    if (is_late) AddGap(v1::GAP_JOINED_LATE);
    first_sync_.reset();
  }
  context_.wake();
}

void Recording::CheckStartIsOverdue() {
  if (!first_sync_ || !is_attached_ || is_new_) return;
  AddGap(v1::GAP_JOINED_LATE);
  first_sync_.reset();
}

void Recording::OnDisconnected(bool program_goes_on) {
  if (!is_attached_) return;
  if (program_goes_on) AddGap(v1::GAP_DISCONNECTED);
  Detach(ROCPROFD_WORK_COMPLETION_NOT_SEEN);
  SealAndShrink(/*all=*/true);
  context_.wake();
}

void Recording::OnEnded() {
  death_ = process_->model().death;
  Unsubscribe();
  context_.wake();
}

void Recording::Close() {
  if (is_attached_) {
    const bool has_synced = HasSynced();
    if (!has_synced && process_->read_until_ns() < context_.stop_ns) AddGap(v1::GAP_UNREAD);
    CheckStartIsOverdue();
    // Its last probes may still have asked for code, or have never been withdrawn.
    if (WantsCode() || !has_synced) process_->RequestSync();
    // A GPU carries on while its process is stopped, so only a live agent can say what still runs.
    Detach(has_synced ? ROCPROFD_WORK_IN_FLIGHT : ROCPROFD_WORK_COMPLETION_NOT_SEEN);
  }
  Unsubscribe();
  filter_.GiveUpOnNames();
}

void Recording::Detach(rocprofd_work_status_t status_of_open_work) {
  // The agent never answered, so it may have stopped waiting for us and run unrecorded.
  if (std::exchange(first_sync_, std::nullopt) && is_new_) AddGap(v1::GAP_JOINED_LATE);
  filter_.OnRoundEnd();
  if (context_.probes.kinds & HistoryKinds()) {
    for (const rocprofd_record_t& record : process_->model().open_work.List(status_of_open_work))
      OnFinished(record);
  }
  is_attached_ = false;
  pauses_ = {};  // The next connection says whether it is paused still.
  from_ns_ = context_.loop.NowNs();
  filter_.GiveUpOnNames();
  code_.Abandon();
}

void Recording::Finish() {
  filter_.GiveUp();
  if (code_.LacksAny()) AddGap(v1::GAP_CODE_MISSING);
  SealAndShrink(/*all=*/true);
}

void Recording::AddProbesTo(abi::Probes& probes) const {
  if (!is_attached_) return;
  if (!context_.is_stopping || code_.LacksAny()) {
    probes.code_request = std::max(probes.code_request, context_.probes.code_request);
    code_.AddWantedTo(probes);
  }
  if (context_.is_stopping) return;
  probes.kinds |= context_.probes.kinds;
  probes.paging_events |= context_.probes.kinds & abi::KindBit(ROCPROFD_KIND_DRIVER_EVENT);
  for (const abi::SamplingOrder& order : context_.probes.sampling) {
    if (order.gpu_id != 0) probes.Add(order);
  }
  probes.functions.Add(context_.probes.functions);
  probes.functions_with_arguments.Add(context_.probes.functions_with_arguments);
}

void Recording::OnName(const NamePtr& name) {
  if (!is_attached_) return;
  stored_names_.OnName(name, names_);
  if (name->record().kind == ROCPROFD_KIND_KERNEL_SYMBOL) filter_.OnName(name);
  RequestNewCode(/*must_ask=*/true);
}

inline bool Recording::Wants(unsigned kind, uint64_t began_ns) const {
  return abi::IsEventKind(kind) && (context_.probes.kinds & abi::KindBit(kind)) &&
         began_ns >= from_ns_ && began_ns < context_.stop_ns && !pauses_.Covers(began_ns);
}

void Recording::OnEvents(RecordRange records) {
  if (!is_attached_ || (!(context_.probes.kinds & ~HistoryKinds()) && !WantsCode())) return;
  for (auto next = records.begin(); next != records.end();) {
    const rocprofd_record_t& record = *next;
    if (!Wants(record.kind, record.start_ns) || capture::EndsLater(record.kind)) {
      if (record.kind == abi::kKindCodePiece && WantsCode()) AddCode(record);
      ++next;
    } else if (capture::IsCall(record.kind)) {
      next = GatherCalls({next, records.end()});
    } else {
      if (IsOnChosenGpu(record)) Add(record);
      ++next;
    }
  }
}

// Calls are most of all records, so a run of those without arguments is copied at once. It takes at
// least the first record, and returns the first that it has left.
capture::RecordList::Iterator Recording::GatherCalls(RecordRange records) {
  const abi::Probes& wanted = context_.probes;
  const rocprofd_record_t* const run = &records.front();
  if (!wanted.functions.Has(run->operation)) return std::next(records.begin());
  ProcessOutput::Column& column = output_.ColumnOf(run->kind);
  if (!IsBare(*run)) {
    output_.Append(column, *run,
                   wanted.functions_with_arguments.Has(run->operation) ? run->data_size : 0);
    return std::next(records.begin());
  }
  const size_t block_bytes = column.buffer->block_bytes();
  const size_t bytes_left =
      reinterpret_cast<const char*>(&*records.end()) - reinterpret_cast<const char*>(run);
  const size_t most =
      std::min(bytes_left, block_bytes - column.records.bytes() + sizeof *run - 1) / sizeof *run;
  // The run stays between two pauses.
  const uint64_t from_ns = pauses_.empty() ? from_ns_ : run->start_ns;
  const uint64_t stop_ns = std::min(context_.stop_ns, pauses_.NextFrom(run->start_ns));
  size_t count = 1;
  while (count < most && run[count].kind == run->kind && IsBare(run[count]) &&
         run[count].start_ns >= from_ns && run[count].start_ns < stop_ns &&
         wanted.functions.Has(run[count].operation)) {
    ++count;
  }
  output_.AppendBare(column, {run, count});
  return capture::RecordList::Iterator(reinterpret_cast<const char*>(run + count));
}

void Recording::OnSubmitted(const rocprofd_dispatch_t& dispatch) {
  const rocprofd_record_t& record = dispatch.work.record;
  if (is_attached_ && Wants(record.kind, dispatch.work.submit_ns) && IsOnChosenGpu(record))
    filter_.OnSubmitted(dispatch, names_);
}

void Recording::OnFinished(const rocprofd_record_t& record) {
  if (is_attached_ && Wants(record.kind, SubmittedAt(record))) AddIfChosen(record);
}

void Recording::AddIfChosen(const rocprofd_record_t& record) {
  if (!(context_.probes.kinds & abi::KindBit(record.kind)) || !IsOnChosenGpu(record)) return;
  if (record.kind != ROCPROFD_KIND_KERNEL_DISPATCH || context_.kernels.keeps_all())
    return Add(record);
  filter_.Add(abi::As<rocprofd_dispatch_t>(record), names_);
}

void Recording::OnRoundEnd() {
  if (!context_.kernels.keeps_all()) filter_.OnRoundEnd();
  if (context_.store.log().subscribers > 0) context_.wake();
}

std::optional<bool> Recording::MatchesKernelName(uint32_t kernel_id) {
  return filter_.MatchesName(kernel_id, names_);
}

void Recording::OnKept(const rocprofd_dispatch_t& dispatch, const NamePtr& kernel) {
  if (kernel) stored_names_.Use(kernel, names_);
  rocprofd_dispatch_t copy = dispatch;
  copy.work.record.data_size = 0;  // The filter holds only the struct.
  Add(copy.work.record);
}

void Recording::OnUndecided(uint64_t dispatches) {
  has_undecided_ = true;
  OnDrops(ROCPROFD_KIND_KERNEL_DISPATCH, dispatches);
}

// A record that names no GPU is kept, since it is the host's. A copy from host to host is left out,
// since it is work of no chosen GPU.
inline bool Recording::IsOnChosenGpu(const rocprofd_record_t& record) const {
  if (context_.selector.gpu_ids().empty()) return true;
  const capture::Schema& schema = *capture::FindSchema(record.kind);
  bool names_gpu = schema.shape == capture::Shape::kWork;
  for (const capture::Field& field : schema.fields) {
    if (field.role != capture::Role::kGpu) continue;
    const uint32_t gpu_id = field.Read(record);
    if (context_.selector.KeepsGpu(gpu_id)) return true;
    names_gpu |= gpu_id != 0;
  }
  return !names_gpu;
}

void Recording::Add(const rocprofd_record_t& record) {
  ProcessOutput::Column& column = output_.ColumnOf(record.kind);
  if (column.kernel != nullptr) stored_names_.UseKernel(column.kernel->Read(record), names_);
  if (column.code_address != nullptr)
    stored_names_.UseAddress(column.code_address->Read(record), names_);
  // The agent sends code unasked only when it sees that dispatched.
  if (stored_names_.has_new_code()) RequestNewCode(/*must_ask=*/column.code_address != nullptr);
  if (record.status != ROCPROFD_WORK_DONE && column.schema->ends_later()) [[unlikely]] {
    CountUnfinished(record.status, column.unfinished);
  }
  output_.Append(column, record, record.data_size);
}

void Recording::RequestNewCode(bool must_ask) {
  for (const uint32_t id : stored_names_.TakeNewCode()) {
    if (WantsCode() && code_.Need(id) && must_ask) RequestSync();
  }
}

void Recording::AddCodeFromOutside(const rocprofd_record_t& record) {
  output_.AddToCapture();
  if (record.kind == abi::kKindCodePiece) return AddCode(record);
  if (record.operation == ROCPROFD_CREATED)
    code_.Need(abi::As<rocprofd_code_object_t>(record).code_object_id);
  output_.Append(record);
}

void Recording::AddCode(const rocprofd_record_t& piece) {
  const uint32_t whole = code_.Add(piece, [this](std::string block) {
    return context_.store.StoreInCatalog(std::move(block), output_.share());
  });
  if (whole != 0) stored_names_.UseKey(NameKey(ROCPROFD_KIND_CODE_OBJECT, whole), names_);
}

// The capture has the pauses too, so that nobody takes them for idle time.
void Recording::OnPause(const Pause& pause) {
  const bool is_over = pause.until_ns != kNever;
  const bool is_outside = pause.until_ns <= from_ns_ || pause.from_ns >= context_.stop_ns;
  if (is_attached_ && pause.follows_missed && pause.from_ns > from_ns_)
    AddGap(v1::GAP_PAUSES_MISSED);
  if (!is_attached_ || (is_outside && !pauses_.Covers(pause.from_ns))) return;
  auto store = [&](rocprofd_lifetime_t operation, uint64_t ns) {
    const rocprofd_pause_t record{.record = {.size = sizeof record,
                                             .kind = ROCPROFD_KIND_PAUSE,
                                             .operation = static_cast<uint16_t>(operation),
                                             .start_ns = ns,
                                             .end_ns = ns},
                                  .pause_id = pause.id};
    output_.Append(record.record);
  };
  if (pauses_.Add(pause)) store(ROCPROFD_CREATED, pause.from_ns);
  if (is_over) store(ROCPROFD_DESTROYED, pause.until_ns);
  has_paused_ = true;
}

void Recording::OnDrops(unsigned kind, uint64_t count) {
  if (context_.probes.kinds & abi::KindBit(kind)) output_.CountDrops(kind, count);
}

void Recording::OnGap(v1::Gap gap) {
  const bool is_of_ranges = gap == v1::GAP_RANGE_ENDS_DROPPED || gap == v1::GAP_TOO_MANY_RANGES;
  const abi::KindSet hidden = is_of_ranges                        ? capture::kRangeKinds
                              : gap == v1::GAP_TOO_MUCH_IN_FLIGHT ? capture::kWorkKinds
                                                                  : capture::KindsHiddenBy(gap);
  if (capture::IsLackOfSupport(gap) && (hidden & context_.optional_kinds)) return;
  if (hidden == 0 || (hidden & context_.probes.kinds)) AddGap(gap);
}

void Recording::AddLosses(const Losses::Summary& losses) {
  for (const auto& [kind, count] : losses.drops) OnDrops(kind, count);
  for (const v1::Gap gap : losses.gaps) OnGap(gap);
}

void Recording::Shed() {
  filter_.GiveUp();
  code_.Abandon();
  SealAndShrink(/*all=*/true);
}

v1::ProcessAccount Recording::Describe() const {
  v1::ProcessAccount account = output_.Describe();
  if (death_) *account.mutable_death() = *death_;
  for (const v1::GpuFault& fault :
       process_ ? GpuFaultsDuring(process_->model(), {context_.start_ns, context_.stop_ns})
                : gpu_faults_) {
    *account.add_gpu_faults() = fault;
  }
  return account;
}

uint64_t Recording::MemoryBytes() const {
  return sizeof *this + pauses_.bytes() + filter_.bytes() + stored_names_.bytes() + code_.bytes() +
         output_.bytes();
}

}  // namespace rocprofd::daemon
