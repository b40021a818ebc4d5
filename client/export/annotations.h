// The details of a record as names and values, for the formats that have a place for any such pair.
// Such a format's writer implements Annotations, and calls the functions here on its own thread.
#pragma once

#include <cstdint>
#include <string_view>

#include "capture/schema.h"
#include "client/analysis/stalls.h"
#include "client/export/exporters.h"
#include "client/export/rocprofv3_terms.h"

namespace rocprofd::exporters {

// Names stay valid until the process ends, and neither they nor the texts need escapes.
class Annotations {
 public:
  virtual void Add(std::string_view name, uint64_t number) = 0;
  virtual void Add(std::string_view name, std::string_view text) = 0;
  virtual void AddReal(std::string_view name, double number) = 0;
  // A format renames those of a call's arguments whose names mean something else to its readers.
  virtual void AddArgument(std::string_view name, std::string_view text) { Add(name, text); }

 protected:
  ~Annotations() = default;
};

inline bool IsStall(unsigned kind) { return capture::IsAmong(kind, analysis::kStallKinds); }

// Whether other tools have conventions for the details of this kind, which each format then
// follows. The records of any other kind are described by their fields.
inline bool HasConventions(unsigned kind) {
  return IsDispatchOrCopy(kind) || analysis::IsCall(kind) || kind == ROCPROFD_KIND_MARKER ||
         kind == ROCPROFD_KIND_MEMORY_ALLOCATION || IsStall(kind);
}

// Gives each field of the kind's row, in order.
void AnnotateFields(const capture::Schema& schema, const rocprofd_record_t& record,
                    Annotations& out);

// Gives what every timeline shows of a record that is neither a dispatch nor a copy.
void AnnotateEvent(CaptureView& view, const Process& process, const rocprofd_record_t& record,
                   Annotations& out);

}  // namespace rocprofd::exporters
