#include "client/analysis/capture_view.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <tuple>

namespace rocprofd::analysis {

absl::StatusOr<std::unique_ptr<CaptureView>> CaptureView::Open(const std::string& path,
                                                               const FilterOptions& options) {
  std::unique_ptr<CaptureView> view(new CaptureView);
  ASSIGN_OR_RETURN(view->reader_, capture::CaptureReader::Open(path));
  ASSIGN_OR_RETURN(view->places_, view->reader_->IndexEvents());
  view->ListProcesses();
  RETURN_IF_ERROR(WithContext(
      view->filter_.Configure(options, view->reader_->node(), view->processes_, view->origin_ns_),
      path));
  view->ApplyFilter();
  return view;
}

void CaptureView::ListProcesses() {
  std::map<uint64_t, Process> by_key;
  for (const auto& [key, catalog] : reader_->processes()) {
    by_key[key] = {.key = key, .catalog = &catalog, .node = &reader_->node()};
  }
  for (const capture::BlockPlace& place : places_) {
    Process& process = by_key[place.process_key];
    process.kinds |= abi::KindBit(place.kind);
    for (const uint64_t ns : {place.span.first_ns, place.span.last_ns}) {
      process.span.Include(ns);
      span_.Include(ns);
    }
  }
  origin_ns_ = places_.empty() ? 0 : span_.first_ns;

  for (auto& [key, process] : by_key) processes_.push_back(std::move(process));
  std::ranges::stable_sort(processes_, {}, [](const Process& process) {
    return std::tuple(std::string_view(process.info().hostname()), process.info().pid(),
                      process.span.first_ns);
  });
  std::map<std::string, int> uses_of_pid;
  for (Process& process : processes_) {
    std::string pid = process.info().hostname();
    std::ranges::replace_if(
        pid, [](char c) { return !absl::ascii_isalnum(c) && c != '-'; }, '.');
    pid += fmt::format("{}{}", pid.empty() ? "" : "-", process.info().pid());
    const int use = ++uses_of_pid[pid];
    process.label = use == 1 ? pid : fmt::format("{}-{}", pid, use);
  }
}

void CaptureView::ApplyFilter() {
  span_ = {std::max(span_.first_ns, filter_.range().first_ns),
           std::min(span_.last_ns, filter_.range().last_ns)};
  std::erase_if(processes_, [&](const Process& process) { return !filter_.Keeps(process); });
  absl::flat_hash_map<uint64_t, uint32_t> index_by_key;
  for (uint32_t i = 0; i < processes_.size(); ++i) {
    index_by_key[processes_[i].key] = processes_[i].index = i;
  }
  places_by_process_.resize(processes_.size());
  for (const capture::BlockPlace& place : places_) {
    const auto index = index_by_key.find(place.process_key);
    if (index != index_by_key.end() && filter_.MayKeep(place.kind, place.span)) {
      places_by_process_[index->second].push_back(&place);
    }
  }
}

std::vector<ProcessBlock> CaptureView::BlocksIn(const Scope& scope) const {
  std::vector<ProcessBlock> blocks;
  for (const Process& process : scope.process ? std::span(scope.process, 1) : processes_) {
    for (const capture::BlockPlace* place : places_by_process_[process.index]) {
      auto touches = [&](const TimeSpan& time) { return time.Touches(place->span); };
      if ((scope.kinds & abi::KindBit(place->kind)) &&
          (scope.times.empty() || std::ranges::any_of(scope.times, touches))) {
        blocks.push_back({&process, place});
      }
    }
  }
  return blocks;
}

absl::Status CaptureView::VisitIfKept(const Process& process, const rocprofd_record_t& record,
                                      Visitor visit) {
  if (!filter_.Keeps(process, record)) return absl::OkStatus();
  found_events_ = true;
  return visit(process, record);
}

absl::Status CaptureView::ForEach(const Scope& scope, Visitor visit) {
  capture::RecordList records;
  for (const ProcessBlock& block : BlocksIn(scope)) {
    RETURN_IF_ERROR(reader_->ReadEvents(*block.place, records));
    for (const rocprofd_record_t& record : records) {
      RETURN_IF_ERROR(VisitIfKept(*block.process, record, visit));
    }
  }
  return absl::OkStatus();
}

absl::Status CaptureView::ForEachInOrder(const Scope& scope, Visitor visit) {
  return MergeBlocks(*reader_, BlocksIn(scope),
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
