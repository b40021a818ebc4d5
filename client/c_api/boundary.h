// Helpers for the edge of the C API. They turn exceptions and statuses into error codes, and read
// the structs of callers that were built against an older or a newer header.
#pragma once

#include <absl/functional/function_ref.h>

#include <string_view>

#include "base/status.h"
#include "rocprofd/rocprofd.h"

#define REQUIRE_NOT_NULL(pointer) \
  RETURN_IF_ERROR(::rocprofd::c_api::RequireNotNull(pointer != nullptr, #pointer))

namespace rocprofd::c_api {

using Body = absl::FunctionRef<absl::Status()>;

// Turns an exception into a status.
absl::Status Catching(Body body) noexcept;

// Runs the body of `function`, and keeps its failure for rocprofd_last_error().
rocprofd_status_t Enter(const char* function, Body body) noexcept;
// Works like Enter(), for a function that waits for callbacks. Such a function is refused on the
// thread of any buffer, since two callbacks could also wait for each other.
rocprofd_status_t EnterToWait(const char* function, Body body) noexcept;
void MarkCallbackThread();

absl::Status RequireNotNull(bool is_set, std::string_view name);
// Ignoring a newer caller's flag would do something other than what was asked.
absl::Status RequireKnownFlags(uint64_t flags, uint64_t known);

absl::Status CheckStructSize(size_t size);
absl::Status CopyStructIn(const void* theirs, size_t their_size, void* ours, size_t our_size);

// Returns the caller's struct as this release defines it. Fields that an older caller lacks are
// zero. Fields that only a newer caller has must be zero, since they would be ignored.
template <typename Struct>
absl::StatusOr<Struct> ReadStruct(const Struct* theirs) {
  Struct ours{};
  if (theirs != nullptr) RETURN_IF_ERROR(CopyStructIn(theirs, theirs->size, &ours, sizeof ours));
  return ours;
}

}  // namespace rocprofd::c_api
