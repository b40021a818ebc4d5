#pragma once

#include <cstdint>
#include <string_view>

#include "client/export/rocprofv3_terms.h"
#include "client/export/timeline.h"

namespace rocprofd::exporters {

// Takes the details of a slice. Names live for ever, and neither they nor the texts need escapes.
class Annotations {
 public:
  virtual void Add(std::string_view name, uint64_t number) = 0;
  virtual void Add(std::string_view name, std::string_view text) = 0;

 protected:
  ~Annotations() = default;
};

// Gives the details that every timeline format shows. `streams` are the process's.
void Annotate(CaptureView& view, const Process& process, const Slice& slice, StreamNumbers& streams,
              Annotations& out);

}  // namespace rocprofd::exporters
