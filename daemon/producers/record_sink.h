#pragma once

#include <ranges>
#include <span>

#include "capture/record_list.h"
#include "rocprofd/abi/control.h"
#include "rocprofd/abi/shared_memory.h"
#include "rocprofd/v1/session.pb.h"

namespace rocprofd::daemon {

using RecordRange = std::ranges::subrange<capture::RecordList::Iterator>;

// Gets what one producer records. That is the union of what all its sinks ask for, so each picks
// out its own. A record of a known kind has the size of its struct, and times have been converted.
// All other values are untrusted.
class RecordSink {
 public:
  virtual ~RecordSink() = default;

  virtual void AddProbesTo(abi::Probes& probes) const = 0;

  // A record may come more than once.
  virtual void OnCatalog(const rocprofd_record_t& record) = 0;
  virtual void OnEvents(RecordRange records) = 0;
  // Ends every round of the above, in one call or several. A Completion comes after the record that
  // it completes.
  virtual void OnCompletions(std::span<const abi::Completion> completions) = 0;
  virtual void OnDrops(unsigned kind, uint64_t count) = 0;
  // Some records are missing, and could not be counted. The kinds that the sink wants may be whole:
  // see capture::KindsHiddenBy().
  virtual void OnGap(v1::Gap gap) = 0;
  // All that it committed has been passed on, and the sink is no longer attached.
  virtual void OnProducerGone(bool program_goes_on) = 0;
};

}  // namespace rocprofd::daemon
