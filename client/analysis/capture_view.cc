#include "client/analysis/capture_view.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <ranges>
#include <set>
#include <tuple>

namespace rocprofd::analysis {
namespace {

bool IsOfDevice(const capture::BlockPlace& place) {
  return capture::FindSchema(place.kind)->scope == capture::Scope::kDevice;
}

// A label becomes part of file names, and a capture may come from anyone.
void Label(std::vector<Process>& processes) {
  std::map<std::string, int> uses;
  for (Process& process : processes) {
    std::string label = process.info().hostname();
    std::ranges::replace_if(
        label, [](char c) { return !absl::ascii_isalnum(c) && c != '-'; }, '.');
    label += fmt::format("{}{}", label.empty() ? "" : "-", process.info().pid());
    const int use = ++uses[label];
    process.label = use == 1 ? label : fmt::format("{}-{}", label, use);
  }
}

}  // namespace

absl::StatusOr<std::unique_ptr<CaptureView>> CaptureView::Open(const std::string& path,
                                                               const FilterOptions& options) {
  std::unique_ptr<CaptureView> view(new CaptureView);
  ASSIGN_OR_RETURN(view->reader_, capture::CaptureReader::Open(path));
  ASSIGN_OR_RETURN(view->places_, view->reader_->IndexEvents());
  view->ListProcesses();
  view->FindSpan();
  RETURN_IF_ERROR(WithContext(
      view->filter_.Configure(options, view->reader_->node(), view->processes_, view->origin_ns_),
      path));
  view->ApplyFilter();
  return view;
}

void CaptureView::ListProcesses() {
  no_process_ = {.catalog = &reader_->no_process(), .node = &reader_->node()};
  std::map<uint64_t, Process> by_key;
  for (const auto& [key, catalog] : reader_->processes()) {
    by_key[key] = {.key = key, .catalog = &catalog, .node = &reader_->node()};
  }
  for (const capture::BlockPlace& place : places_) {
    Process& process = IsOfDevice(place) ? no_process_ : by_key[place.process_key];
    process.kinds |= abi::KindBit(place.kind);
    if (place.kind == ROCPROFD_KIND_KERNEL_DISPATCH) process.dispatches += place.records;
    process.span.Include(place.span.first_ns);
    process.span.Include(place.span.last_ns);
  }
  for (auto& [key, process] : by_key) processes_.push_back(std::move(process));
  std::ranges::stable_sort(processes_, {}, [](const Process& process) {
    return std::tuple(std::string_view(process.info().hostname()), process.info().pid(),
                      process.span.first_ns);
  });
  Label(processes_);
}

void CaptureView::FindSpan() {
  if (places_.empty()) return;
  for (const capture::BlockPlace& place : places_) {
    span_.Include(place.span.first_ns);
    span_.Include(place.span.last_ns);
  }
  first_event_ns_ = span_.first_ns;
  if (const v1::Session& session = reader_->session(); session.config().has_snapshot()) {
    span_.first_ns = std::max(span_.first_ns, session.started().boottime_ns());
    span_.Include(span_.first_ns);
  }
  origin_ns_ = span_.first_ns;
}

void CaptureView::ApplyFilter() {
  span_ = span_.Overlap(filter_.range());
  std::erase_if(processes_, [&](const Process& process) { return !Keeps(process.info()); });
  absl::flat_hash_map<uint64_t, uint32_t> index_by_key;
  for (uint32_t i = 0; i < processes_.size(); ++i) {
    index_by_key[processes_[i].key] = processes_[i].index = i;
  }
  places_by_process_.resize(processes_.size());
  for (const capture::BlockPlace& place : places_) {
    const auto index = index_by_key.find(place.process_key);
    if (index != index_by_key.end() && !IsOfDevice(place) &&
        filter_.MayKeep(place.kind, place.span)) {
      places_by_process_[index->second].push_back(&place);
    }
  }
}

std::vector<ProcessBlock> CaptureView::BlocksIn(const Scope& scope) const {
  std::vector<ProcessBlock> blocks;
  for (const Process& process : scope.process ? std::span(scope.process, 1) : processes_) {
    size_t seen = 0;
    for (const capture::BlockPlace* place : places_by_process_[process.index]) {
      auto touches = [&](const TimeSpan& time) { return time.Touches(place->span); };
      if ((scope.kinds & abi::KindBit(place->kind)) &&
          (scope.times.empty() || std::ranges::any_of(scope.times, touches)) &&
          seen++ % scope.stride == 0) {
        blocks.push_back({&process, place, scope.details});
      }
    }
  }
  return blocks;
}

uint64_t CaptureView::StartOfLast(const Process& process, rocprofd_kind_t kind,
                                  size_t count) const {
  size_t total = 0;
  for (const capture::BlockPlace* place : std::views::reverse(places_by_process_[process.index])) {
    if (place->kind == kind && total >= count) return place->span.last_ns;
    if (place->kind == kind) total += place->records;
  }
  return 0;
}

inline absl::Status CaptureView::VisitIfKept(const Process& process,
                                             const rocprofd_record_t& record, Visitor visit) {
  if (!filter_.Keeps(process, record)) return absl::OkStatus();
  found_events_ = true;
  return visit(process, record);
}

absl::Status CaptureView::ForEach(const Scope& scope, Visitor visit) {
  capture::RecordList records;
  for (const ProcessBlock& block : BlocksIn(scope)) {
    RETURN_IF_ERROR(reader_->ReadEvents(*block.place, records, block.details));
    for (const rocprofd_record_t& record : records) {
      RETURN_IF_ERROR(VisitIfKept(*block.process, record, visit));
    }
  }
  return absl::OkStatus();
}

absl::Status CaptureView::ForEachOfDevices(
    abi::KindSet kinds, absl::FunctionRef<absl::Status(const rocprofd_record_t&)> visit) {
  capture::RecordList records;
  for (const capture::BlockPlace& place : places_) {
    if (!IsOfDevice(place) || !capture::IsAmong(place.kind, kinds) ||
        !filter_.MayKeep(place.kind, place.span)) {
      continue;
    }
    RETURN_IF_ERROR(reader_->ReadEvents(place, records));
    for (const rocprofd_record_t& record : records) {
      if (!filter_.Keeps(no_process_, record)) continue;
      found_events_ = true;
      RETURN_IF_ERROR(visit(record));
    }
  }
  return absl::OkStatus();
}

absl::Status CaptureView::ForEachCodeObject(CodeObjectVisitor visit) {
  return reader_->Read(abi::KindBit(ROCPROFD_KIND_CODE_OBJECT), [&](const capture::Batch& batch) {
    for (const rocprofd_record_t& record : batch.records) {
      RETURN_IF_ERROR(visit(batch.catalog, abi::As<rocprofd_code_object_t>(record)));
    }
    return absl::OkStatus();
  });
}

absl::Status CaptureView::ForEachInOrder(const Scope& scope, Visitor visit) {
  return Merge(BlocksIn(scope), visit);
}

absl::Status CaptureView::ForEachInOrderOfItsGpu(const Scope& scope, Visitor visit) {
  const std::vector<ProcessBlock> blocks = BlocksIn(scope);
  ASSIGN_OR_RETURN(const std::vector<uint32_t> group_of_process, GroupByGpus(blocks));
  std::map<uint32_t, std::vector<ProcessBlock>> groups;
  for (const ProcessBlock& block : blocks)
    groups[group_of_process[block.process->index]].push_back(block);
  for (auto& [group, its_blocks] : groups) RETURN_IF_ERROR(Merge(std::move(its_blocks), visit));
  return absl::OkStatus();
}

// Groups the processes that a chain of shared GPUs joins. Returns for each process the lowest index
// in its group.
absl::StatusOr<std::vector<uint32_t>> CaptureView::GroupByGpus(
    const std::vector<ProcessBlock>& blocks) {
  std::vector<uint32_t> group(processes_.size());
  std::iota(group.begin(), group.end(), 0);
  auto root_of = [&](uint32_t process) {
    while (group[process] != process) {
      group[process] = group[group[process]];
      process = group[process];
    }
    return process;
  };
  std::map<uint64_t, uint32_t> user_of_gpu;
  for (const ProcessBlock& block : blocks) {
    if (block.place->kind != ROCPROFD_KIND_KERNEL_DISPATCH) continue;
    std::set<uint64_t> gpu_ids;
    RETURN_IF_ERROR(reader_->ReadGpuIds(*block.place, gpu_ids));
    for (const uint64_t gpu_id : gpu_ids) {
      const uint32_t ours = root_of(block.process->index);
      const uint32_t theirs = root_of(user_of_gpu.try_emplace(gpu_id, ours).first->second);
      group[std::max(ours, theirs)] = std::min(ours, theirs);
    }
  }
  for (uint32_t& parent : group) parent = root_of(parent);
  return group;
}

absl::Status CaptureView::Merge(std::vector<ProcessBlock> blocks, Visitor visit) {
  if (filter_.keeps_every_record()) {
    found_events_ |= !blocks.empty();
    return MergeBlocks(*reader_, std::move(blocks), visit);
  }
  return MergeBlocks(*reader_, std::move(blocks),
                     [&](const Process& process, const rocprofd_record_t& record) {
                       return VisitIfKept(process, record, visit);
                     });
}

std::vector<const v1::Gpu*> CaptureView::gpus() const {
  std::vector<const v1::Gpu*> gpus;
  for (const v1::Gpu& gpu : reader_->node().gpus()) {
    if (filter_.Keeps(gpu)) gpus.push_back(&gpu);
  }
  for (const auto& [gpu_id, gpu] : unlisted_gpus_) gpus.push_back(&gpu);
  return gpus;
}

const v1::Gpu& CaptureView::GpuOf(const Process& process, uint32_t gpu_id) {
  const v1::Node& node = *process.node;
  for (const v1::Gpu& gpu : node.gpus()) {
    if (gpu.gpu_id() == gpu_id) return gpu;
  }
  const auto [entry, is_new] = unlisted_gpus_.try_emplace(gpu_id);
  v1::Gpu& gpu = entry->second;
  if (is_new) {
    gpu.set_gpu_id(gpu_id);
    gpu.set_index(node.gpus_size() + unlisted_gpus_.size() - 1);
    gpu.set_node_id(std::max(node.cpus_size(), 1) + gpu.index());
    gpu.set_name("(unknown GPU)");
  }
  return gpu;
}

}  // namespace rocprofd::analysis
