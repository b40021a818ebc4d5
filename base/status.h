// Errors are absl::Status values whose message says what happened, why, and what to do.
#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <string>
#include <string_view>

#define RETURN_IF_ERROR(expression)                                         \
  do {                                                                      \
    if (absl::Status failure = (expression); !failure.ok()) return failure; \
  } while (false)

#define ROCPROFD_JOIN_INNER(a, b) a##b
#define ROCPROFD_JOIN(a, b) ROCPROFD_JOIN_INNER(a, b)
#define ROCPROFD_ASSIGN_OR_RETURN(result, target, expression) \
  auto result = (expression);                                 \
  if (!result.ok()) return result.status();                   \
  target = *std::move(result)
#define ASSIGN_OR_RETURN(target, expression) \
  ROCPROFD_ASSIGN_OR_RETURN(ROCPROFD_JOIN(result_, __LINE__), target, expression)

namespace rocprofd {

// Debian builds Abseil with a string_view of its own.
inline absl::string_view ToAbsl(std::string_view text) { return {text.data(), text.size()}; }

inline std::string MessageOf(const absl::Status& status) { return std::string(status.message()); }

// Puts "context: " before an error's message, and keeps its code.
inline absl::Status WithContext(const absl::Status& status, std::string_view context) {
  if (status.ok()) return status;
  return {status.code(), std::string(context) + ": " + MessageOf(status)};
}

}  // namespace rocprofd
