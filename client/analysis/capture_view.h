// A capture seen through a user's filters. Every report and export owns one, and reads it on one
// thread. A visitor may itself read the view.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "capture/capture_reader.h"
#include "client/analysis/block_merge.h"
#include "client/analysis/filter.h"
#include "client/analysis/name_table.h"

namespace rocprofd::analysis {

// Which of a view's events to read.
struct Scope {
  abi::KindSet kinds = capture::kAllKinds;
  const Process* process = nullptr;  // Null means all processes.
  // If any times are given, blocks that touch none of them may be skipped.
  std::span<const TimeSpan> times;
  capture::Details details = capture::Details::kDecode;
  size_t stride = 1;  // Takes one in so many of each process's blocks, as a sample.
};

class CaptureView {
 public:
  static absl::StatusOr<std::unique_ptr<CaptureView>> Open(const std::string& path,
                                                           const FilterOptions& options = {});

  // Visits the events in no particular order, which is the fastest.
  absl::Status ForEach(const Scope& scope, Visitor visit);
  // Visits the events in the order of MergeBlocks().
  absl::Status ForEachInOrder(const Scope& scope, Visitor visit);

  // Keeps that order only among processes whose kernels share a GPU. Ranks with a GPU each are then
  // read one after another, which is much faster.
  absl::Status ForEachInOrderOfItsGpu(const Scope& scope, Visitor visit);

  // Visits the records that describe a GPU and belong to no process, which the functions above
  // leave out.
  absl::Status ForEachOfDevices(abi::KindSet kinds,
                                absl::FunctionRef<absl::Status(const rocprofd_record_t&)> visit);

  // Visits each load and each unload of a code object, whatever the filters.
  using CodeObjectVisitor = absl::FunctionRef<absl::Status(const capture::ProcessCatalog&,
                                                           const rocprofd_code_object_t&)>;
  absl::Status ForEachCodeObject(CodeObjectVisitor visit);

  // Returns a time after which the process has at least `count` records of the kind, or 0 if it has
  // no more than about that many in all.
  uint64_t StartOfLast(const Process& process, rocprofd_kind_t kind, size_t count) const;

  // The processes that pass the filters, sorted by host and pid.
  const std::vector<Process>& processes() const { return processes_; }
  // Stands in for the process of records that describe a GPU.
  const Process& no_process() const { return no_process_; }
  std::vector<const v1::Gpu*> gpus() const;

  // A GPU that the node did not list is given a stand-in.
  const v1::Gpu& GpuOf(const Process& process, uint32_t gpu_id);

  bool Keeps(const v1::Process& process) const { return filter_.Keeps(process); }
  bool KeepsKernel(const capture::Kernel& kernel) { return filter_.KeepsKernel(kernel); }

  const Filter& filter() const { return filter_; }
  NameTable& names() { return names_; }
  const NameTable& names() const { return names_; }
  capture::CaptureReader& reader() { return *reader_; }
  const capture::CaptureReader& reader() const { return *reader_; }

  uint64_t first_event_ns() const { return first_event_ns_; }
  // Times that users type and read count from here: the first event or, if it is later, the start
  // of a snapshot, which also has work that has been open for days.
  uint64_t origin_ns() const { return origin_ns_; }
  // From the origin to the last event, within the filter's range.
  TimeSpan span() const { return span_; }

  bool is_filtered() const {
    return !filter_.keeps_every_process() || !filter_.keeps_every_record();
  }
  // Whether any event that was read has passed the filters.
  bool found_events() const { return found_events_; }

 private:
  CaptureView() = default;

  void ListProcesses();
  void FindSpan();
  void ApplyFilter();
  std::vector<ProcessBlock> BlocksIn(const Scope& scope) const;
  absl::Status Merge(std::vector<ProcessBlock> blocks, Visitor visit);
  absl::StatusOr<std::vector<uint32_t>> GroupByGpus(const std::vector<ProcessBlock>& blocks);
  absl::Status VisitIfKept(const Process& process, const rocprofd_record_t& record, Visitor visit);

  std::unique_ptr<capture::CaptureReader> reader_;
  std::vector<capture::BlockPlace> places_;
  std::vector<Process> processes_;
  Process no_process_;
  std::vector<std::vector<const capture::BlockPlace*>> places_by_process_;
  std::map<uint32_t, v1::Gpu> unlisted_gpus_;
  Filter filter_;
  NameTable names_;
  uint64_t first_event_ns_ = 0;
  uint64_t origin_ns_ = 0;
  TimeSpan span_;
  bool found_events_ = false;
};

}  // namespace rocprofd::analysis
