#pragma once

#include <absl/container/flat_hash_set.h>

#include <array>
#include <deque>
#include <map>
#include <optional>

#include "capture/column_codec.h"
#include "daemon/producers/producer.h"
#include "daemon/sessions/buffer.h"
#include "daemon/sessions/code_collector.h"
#include "daemon/sessions/open_work.h"
#include "daemon/sessions/selector.h"

namespace rocprofd::daemon {

// What all the recordings of one session work with.
struct RecordingContext {
  BlockLog& log;
  const Selector selector;
  const KernelFilter kernel_filter;
  abi::Probes probes;
  std::deque<Buffer> buffers;
  std::array<Buffer*, abi::kMaxEventKinds> buffer_of_kind = {};
  // A record belongs to the session if it began, or was submitted, in this time.
  uint64_t start_ns = 0;
  uint64_t stop_ns = ~uint64_t{0};
  bool stop_requested = false;
  capture::ColumnEncoder encoder;
  StoredCode code;

  bool stopping() const { return stop_requested; }
};

// One process's part in one session: picks out the session's records, gathers them into blocks, and
// accounts for each as delivered or dropped.
class Recording final : public RecordSink {
 public:
  // Writes the process's block.
  Recording(RecordingContext& context, const v1::Process& process);
  ~Recording() override;

  // `is_new` if its agent connected after the session began.
  void Attach(Producer& producer, bool is_new);
  // Null if the process has no agent now.
  Producer* producer() const { return producer_; }

  // As Producer::RequestSync(). A recording without a producer has always synced.
  void RequestSync();
  bool HasSynced() const { return producer_ == nullptr || producer_->HasSynced(sync_); }

  // Notes whether the agent began in time. Call it regularly; `overdue` once the session's start
  // has stopped waiting for agents.
  void CheckStart(bool overdue);

  // Turns the records gathered so far into blocks.
  void Seal(abi::KindSet kinds);
  // Lists the work that is still open, seals everything and lets go of the producer.
  void Finish();

  // For records that do not come from the agent's rings.
  void Add(const rocprofd_record_t& record);
  // The same for a snapshot's, which the session's kinds, GPUs and kernel filter may leave out.
  void AddIfChosen(const rocprofd_record_t& record);
  void AddGap(v1::Gap gap);
  void set_death(std::optional<v1::Death> death) { death_ = std::move(death); }
  // Delivered records that a destroyed buffer has let go.
  void Disown(uint16_t kind, uint64_t count);

  v1::ProcessAccount Describe() const;
  uint64_t MemoryBytes() const;
  uint64_t filtered_out() const { return open_work_.filtered_out(); }

  void AddProbesTo(abi::Probes& probes) const override;
  void OnCatalog(const rocprofd_record_t& record) override;
  void OnEvents(RecordRange records) override;
  void OnCompletions(std::span<const abi::Completion> completions) override;
  void OnDrops(unsigned kind, uint64_t count) override;
  void OnGap(v1::Gap gap) override;
  void OnProducerGone(bool program_goes_on) override;

 private:
  bool Wants(const rocprofd_record_t& record) const;
  bool WantsCode() const { return context_.probes.code_request != 0; }
  capture::RecordList::Iterator GatherBareCalls(RecordRange records);
  void OnOtherEvent(const rocprofd_record_t& record);
  bool IsOnChosenGpu(const rocprofd_record_t& record) const;
  void Gather(const rocprofd_record_t& record, uint16_t struct_size, uint32_t data_size);
  void SealKind(unsigned kind);
  void Close(rocprofd_work_status_t status_of_open_work);

  RecordingContext& context_;
  v1::Process process_;
  Producer* producer_ = nullptr;
  uint64_t sync_ = 0;
  std::optional<uint64_t> first_sync_;  // Until CheckStart() has judged it.
  bool is_new_ = false;

  OpenWork open_work_;
  CodeCollector code_{context_.log, context_.code, process_.key()};
  absl::flat_hash_set<uint64_t> catalog_seen_;
  std::array<capture::RecordList, abi::kMaxKinds> gathered_;
  std::map<unsigned, v1::KindCount> counts_;
  std::vector<v1::Gap> gaps_;
  std::optional<v1::Death> death_;
};

}  // namespace rocprofd::daemon
