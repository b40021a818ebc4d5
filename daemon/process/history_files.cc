#include "daemon/process/history_files.h"

#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>
#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>

#include "base/files.h"
#include "base/text.h"
#include "capture/block.h"
#include "daemon/host/kernel_files.h"

namespace rocprofd::daemon {
namespace {

using Use = v1::StoredRecords::Use;

constexpr char kStateFile[] = "/state";
constexpr char kBatchSuffix[] = ".blocks";
constexpr uint16_t kMessageBlock = 0x1f1, kRecordsBlock = 0x1f2;
constexpr size_t kMaxHistoryFileBytes = 8 * kGB;
constexpr size_t kEncodedListBytes = kMB;

absl::Status TakeMessageBlock(std::string_view& bytes, uint16_t type,
                              google::protobuf::MessageLite& message) {
  ASSIGN_OR_RETURN(const capture::Block block, capture::TakeBlock(bytes));
  const bool is_valid = block.header.type == type &&
                        message.ParseFromArray(block.payload.data(), block.payload.size());
  return is_valid ? absl::OkStatus() : absl::DataLossError("it holds something else");
}

// Encodes records of any kinds, of which each keeps its order.
class ListWriter {
 public:
  ListWriter(Use use, std::string& file) : use_(use), file_(file) {}
  ~ListWriter() { Flush(); }

  void Add(const rocprofd_record_t& record) {
    bytes_ += abi::TotalSize(by_kind_[record.kind].Append(record));
    if (bytes_ >= kEncodedListBytes) Flush();
  }
  void Add(const NamePtr& name) {
    if (!name || !names_.insert(name.get()).second) return;
    Add(name->code_object());
    Add(name->record());
  }

 private:
  // Records are written in the order of their kinds, so that a code object precedes its kernels.
  void Flush() {
    for (const auto& [kind, records] : std::exchange(by_kind_, {})) {
      v1::StoredRecords stored;
      stored.set_use(use_);
      stored.set_kind(kind);
      stored.set_count(records.count());
      capture::ColumnEncoder::OfThisThread().Encode(*capture::FindSchema(kind), records,
                                                    *stored.mutable_columns());
      file_ += capture::MakeMessageBlock(kRecordsBlock, 0, stored);
    }
    bytes_ = 0;
  }

  const Use use_;
  std::string& file_;
  std::map<unsigned, capture::RecordList> by_kind_;
  size_t bytes_ = 0;
  absl::flat_hash_set<const Name*> names_;
};

template <typename Items>
void AppendList(Use use, const Items& items, std::string& file) {
  ListWriter writer(use, file);
  for (const auto& item : items) writer.Add(item);
}

// Puts one list of a file where it belongs in the model.
absl::Status Restore(const v1::StoredRecords& stored, uint64_t saved_ns, ProcessModel& model) {
  const capture::Schema* schema = capture::FindSchema(stored.kind());
  if (schema == nullptr) return absl::OkStatus();  // A later release wrote this kind.
  const bool is_names = stored.use() == v1::StoredRecords::USE_NAMES;
  const bool is_kept =
      schema->ends_later() || (capture::IsAmong(schema->kind, kHistoryEventKinds) &&
                               stored.use() != v1::StoredRecords::USE_OPEN);
  if (is_names ? schema->shape != capture::Shape::kName : !is_kept)
    return absl::DataLossError("it holds records of the wrong kind");
  if (stored.use() == v1::StoredRecords::USE_RING) {
    const auto block = std::make_shared<HistoryBlock>(
        HistoryBlock{stored.number(), static_cast<uint16_t>(schema->kind), stored.count(),
                     Interval::Of(stored.time()), stored.columns()});
    for (const uint32_t id : stored.kernel_ids())
      block->kernels.emplace_back(id, model.names.FindKernel(id));
    model.ring->Adopt(block);
    return absl::OkStatus();
  }
  capture::RecordList records;
  RETURN_IF_ERROR(
      capture::ColumnDecoder().Decode(*schema, stored.count(), stored.columns(), records));
  for (const rocprofd_record_t& record : records) {
    if (is_names) {
      model.names.Add(record, std::min(record.start_ns, saved_ns));
    } else if (stored.use() == v1::StoredRecords::USE_OPEN) {
      model.open_work.Restore(record);
    } else {
      model.ring->Add(record, model.names, saved_ns);
    }
  }
  return absl::OkStatus();
}

ProcessModel ModelOf(const v1::StoredProcess& stored) {
  const v1::Process& process = stored.process();
  const v1::Pod& pod = process.pod();
  ProcessModel model{
      .identity = std::make_shared<const ProcessIdentity>(ProcessIdentity{
          .id = {static_cast<pid_t>(process.pid()), stored.start_ticks()},
          .tenant = {process.uid(), stored.container(), pod.namespace_()},
          .placement = {process.job(), process.container_id(), pod.uid(), pod.name(),
                        pod.namespace_(), pod.container(), process.job_sluid()},
          .pid_namespace = stored.pid_namespace(),
          .namespace_pids = {stored.namespace_pids().begin(), stored.namespace_pids().end()},
          .name = process.name(),
          .command = {process.command().begin(), process.command().end()},
          .stack_address = stored.stack_address()}),
      .description = process,
      .tag = stored.tag(),
      .losses = Losses(stored.losses()),
      .recorded = Interval::Of(stored.recorded()),
      .ended_unobserved = stored.ended_unobserved()};
  model.description.clear_command();
  if (stored.has_ending()) model.ending = stored.ending();
  if (stored.has_death()) model.death = stored.death();
  model.gpu_faults.assign(stored.gpu_faults().begin(), stored.gpu_faults().end());
  return model;
}

}  // namespace

Checkpoint Checkpoint::Of(const ProcessModel& model, const v1::ClockPair& now,
                          uint64_t read_until_ns, bool with_ring) {
  Checkpoint checkpoint{.excerpt = Excerpt::Of(model, {}, ROCPROFD_WORK_IN_FLIGHT)};
  if (const KernelTotal* last = model.progress.last_kernel())
    checkpoint.excerpt.names.push_back(last->name);
  v1::StoredProcess& state = checkpoint.state;
  const ProcessIdentity& identity = *model.identity;
  *state.mutable_process() = model.description;
  state.mutable_process()->mutable_command()->Assign(identity.command.begin(),
                                                     identity.command.end());
  state.set_boot_id(BootId());
  *state.mutable_saved() = now;
  state.set_start_ticks(identity.id.start_ticks);
  state.set_stack_address(identity.stack_address);
  state.set_container(identity.tenant.container);
  state.set_pid_namespace(identity.pid_namespace);
  for (const pid_t pid : identity.namespace_pids) state.add_namespace_pids(pid);
  state.set_tag(ValidUtf8(model.tag));
  Interval recorded = model.recorded;
  if (recorded.until_ns == kNever) recorded.until_ns = std::max(recorded.from_ns, read_until_ns);
  recorded.Store(*state.mutable_recorded());
  if (model.ending) *state.mutable_ending() = *model.ending;
  state.set_ended_unobserved(model.ended_unobserved);
  if (model.death) *state.mutable_death() = *model.death;
  state.mutable_gpu_faults()->Assign(model.gpu_faults.begin(), model.gpu_faults.end());
  *state.mutable_progress() = model.progress.Store();

  const HistoryRing& ring = *model.ring;
  Losses losses = model.losses;
  if (!with_ring) {
    checkpoint.excerpt.blocks.clear();
    if (!ring.blocks().empty()) losses.AddGap(v1::GAP_LOST_IN_RESTART, {0, now.boottime_ns()});
  }
  const HistoryBlocks& blocks = checkpoint.excerpt.blocks;
  state.set_first_block(blocks.empty() ? ring.next_block() : blocks.front()->number);
  state.set_next_block(ring.next_block());
  state.set_block_count(blocks.size());
  state.set_horizon_ns(ring.horizon_ns());
  state.set_quota_moved_horizon(ring.quota_moved_horizon());
  *state.mutable_losses() = losses.Store();
  return checkpoint;
}

absl::Status WriteMessageFile(const std::string& path,
                              const google::protobuf::MessageLite& message) {
  return ReplaceFile(path, capture::MakeMessageBlock(kMessageBlock, 0, message));
}

absl::Status ReadMessageFile(const std::string& path, google::protobuf::MessageLite& message) {
  ASSIGN_OR_RETURN(const std::string file, ReadFile(path, kMaxHistoryFileBytes));
  std::string_view bytes = file;
  return WithContext(TakeMessageBlock(bytes, kMessageBlock, message), path + " is damaged");
}

absl::StatusOr<ProcessModel> HistoryFiles::Read(const FlightRecorderOptions& options,
                                                const v1::ClockPair& now) {
  ASSIGN_OR_RETURN(const std::string file, ReadFile(directory_ + kStateFile, kMaxHistoryFileBytes));
  std::string_view bytes = file;
  v1::StoredProcess stored;
  RETURN_IF_ERROR(
      WithContext(TakeMessageBlock(bytes, kMessageBlock, stored), "its state is damaged"));
  bytes_ = file.size();
  ProcessModel model = ModelOf(stored);
  model.ring.emplace(options.bytes);

  if (stored.boot_id() != BootId()) {
    if (Before(now.unix_ns(), stored.saved().unix_ns()) >= options.keep_ns && model.ending)
      return absl::NotFoundError("it has been kept for long enough");
    model.recorded = {0, now.boottime_ns()};
    model.ended_unobserved = true;
    model.ending.emplace().set_time_ns(now.boottime_ns());
    if (model.death) model.death->clear_time_ns();
    for (v1::GpuFault& fault : model.gpu_faults) fault.clear_time_ns();
    model.losses = {};
    model.losses.OpenGap(v1::GAP_LOST_IN_RESTART, 0);
    stored.clear_next_block();
    ReadRing(stored, model);  // Here this only removes the ring's files.
    return model;
  }

  const uint64_t saved_ns = stored.saved().boottime_ns();
  model.ring->Restore(stored);
  bool is_whole = ReadRing(stored, model) == stored.block_count();
  while (!bytes.empty()) {
    v1::StoredRecords records;
    if (TakeMessageBlock(bytes, kRecordsBlock, records).ok() &&
        Restore(records, saved_ns, model).ok())
      continue;
    is_whole = false;
    break;
  }
  is_whole &=
      file.size() - stored.ByteSizeLong() - sizeof(capture::BlockHeader) == stored.list_bytes();
  model.ring->SealAll(model.names, saved_ns);
  model.ring->Trim();  // The operator may have made it smaller.
  model.progress = Progress(stored.progress(), model.names);
  model.names.MarkAllUnloaded(model.ending ? model.ending->time_ns() : now.boottime_ns());
  if (!is_whole) model.losses.AddGap(v1::GAP_LOST_IN_RESTART, {0, saved_ns});
  if (!model.ending && model.description.agent_state() == v1::AGENT_STATE_RECORDING)
    model.losses.OpenGap(v1::GAP_LOST_IN_RESTART, model.recorded.until_ns);
  return model;
}

uint64_t HistoryFiles::ReadRing(const v1::StoredProcess& stored, ProcessModel& model) {
  uint64_t blocks = 0;
  for (const std::string& name : NamesIn(directory_)) {
    absl::string_view number = name;
    uint64_t first = 0;
    if (!absl::ConsumeSuffix(&number, kBatchSuffix) || !absl::SimpleHexAtoi(number, &first))
      continue;
    // The daemon may have died between writing a batch and the state that counts it.
    const std::string file = first < stored.next_block()
                                 ? ReadFile(PathOf(first), kMaxHistoryFileBytes).value_or("")
                                 : "";
    uint64_t next = first;
    v1::StoredRecords records;
    for (std::string_view bytes = file; TakeMessageBlock(bytes, kRecordsBlock, records).ok();) {
      const bool is_block = records.use() == v1::StoredRecords::USE_RING;
      if (is_block && records.number() < stored.first_block()) continue;
      if (!Restore(records, stored.saved().boottime_ns(), model).ok()) break;
      if (!is_block) continue;
      next = records.number() + 1;
      ++blocks;
    }
    if (next == first) {
      unlink(PathOf(first).c_str());
    } else {
      batches_[first] = {next, file.size()};
      bytes_ += file.size();
    }
  }
  return blocks;
}

absl::Status HistoryFiles::Write(Checkpoint& checkpoint) {
  RETURN_IF_ERROR(MakeDirectories(directory_, 0700));
  RETURN_IF_ERROR(WriteNewBlocks(checkpoint.excerpt.blocks));
  std::string lists;
  AppendList(v1::StoredRecords::USE_NAMES, checkpoint.excerpt.names, lists);
  AppendList(v1::StoredRecords::USE_RECENT, checkpoint.excerpt.recent, lists);
  AppendList(v1::StoredRecords::USE_OPEN, checkpoint.excerpt.open, lists);
  checkpoint.state.set_list_bytes(lists.size());
  const std::string file = capture::MakeMessageBlock(kMessageBlock, 0, checkpoint.state) + lists;
  RETURN_IF_ERROR(ReplaceFile(directory_ + kStateFile, file));

  uint64_t bytes = file.size();
  std::erase_if(batches_, [&](const auto& entry) {
    const bool is_evicted = entry.second.next_block <= checkpoint.state.first_block();
    if (is_evicted) unlink(PathOf(entry.first).c_str());
    bytes += is_evicted ? 0 : entry.second.bytes;
    return is_evicted;
  });
  bytes_ = bytes;
  return absl::OkStatus();
}

absl::Status HistoryFiles::WriteNewBlocks(const HistoryBlocks& blocks) {
  const uint64_t written = batches_.empty() ? 0 : batches_.rbegin()->second.next_block;
  const std::ranges::subrange fresh(
      std::ranges::lower_bound(blocks, written, {}, &HistoryBlock::number), blocks.end());
  if (fresh.empty()) return absl::OkStatus();
  std::vector<NamePtr> names;
  for (const auto& block : fresh) {
    for (const auto& [id, name] : block->kernels) names.push_back(name);
  }
  std::string file;
  AppendList(v1::StoredRecords::USE_NAMES, names, file);
  for (const auto& block : fresh) {
    v1::StoredRecords stored;
    stored.set_use(v1::StoredRecords::USE_RING);
    stored.set_kind(block->kind);
    stored.set_count(block->count);
    stored.set_columns(block->columns);
    stored.set_number(block->number);
    block->time.Store(*stored.mutable_time());
    for (const auto& [id, name] : block->kernels) stored.add_kernel_ids(id);
    file += capture::MakeMessageBlock(kRecordsBlock, 0, stored);
  }
  const uint64_t first = fresh.front()->number;
  RETURN_IF_ERROR(ReplaceFile(PathOf(first), file));
  batches_[first] = {fresh.back()->number + 1, file.size()};
  return absl::OkStatus();
}

void HistoryFiles::Remove() {
  // The state goes first, so that a daemon that dies now leaves no checkpoint with parts missing.
  unlink((directory_ + kStateFile).c_str());
  std::error_code left_for_the_next_start;
  std::filesystem::remove_all(directory_, left_for_the_next_start);
}

std::string HistoryFiles::PathOf(uint64_t first_block) const {
  return fmt::format("{}/{:016x}{}", directory_, first_block, kBatchSuffix);
}

}  // namespace rocprofd::daemon
