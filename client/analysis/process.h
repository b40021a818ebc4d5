// One process of a capture. Its CaptureView owns it, and it does not change once that is open.
#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "capture/process_catalog.h"
#include "client/analysis/events.h"

namespace rocprofd::analysis {

struct Process {
  // Its place in CaptureView::processes().
  uint32_t index = 0;
  uint64_t key = 0;
  // "PID", or "NODE-PID" if there are several. Later ones, as after an exec, add "-2", "-3"...
  std::string label;
  const capture::ProcessCatalog* catalog = nullptr;
  const v1::Node* node = nullptr;
  // The next three fields cover all its events, whatever the filters.
  abi::KindSet kinds = 0;
  uint64_t dispatches = 0;
  TimeSpan span;

  const v1::Process& info() const { return catalog->process(); }

  // "rank 3 (pid 4711)" or "pid 4711".
  std::string Title() const {
    return info().has_rank() ? "rank " + std::to_string(info().rank()) + " (pid " + label + ")"
                             : "pid " + label;
  }

  // A sort key that puts the processes with a rank first.
  std::pair<bool, uint32_t> RankOrder() const { return {!info().has_rank(), info().rank()}; }

  // Returns the id of the dispatch that made a copy, or 0 if there was none or the capture has no
  // dispatches.
  uint64_t DispatchOf(const rocprofd_copy_t& copy) const {
    return kinds & abi::KindBit(ROCPROFD_KIND_KERNEL_DISPATCH) ? copy.dispatch_id : 0;
  }

  // Returns the id of the call that a user would say caused an event, which is the outermost that
  // the capture has.
  uint64_t CauseOf(const rocprofd_record_t& record) const {
    uint64_t cause = record.correlation_id;
    for (const auto& field : capture::FieldsWithRole(record.kind, capture::Role::kParentCall)) {
      const uint64_t call = field.Read(record);
      if (call != 0 && (kinds & abi::KindBit(field.parent_kind))) cause = call;
    }
    return cause;
  }
};

}  // namespace rocprofd::analysis
