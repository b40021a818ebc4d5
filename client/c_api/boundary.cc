#include "client/c_api/boundary.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <exception>
#include <new>

namespace rocprofd::c_api {
namespace {

constexpr size_t kMaxStructBytes = 4096;

// The message is kept in an array, so that reporting a lack of memory needs none.
thread_local char last_error[2048];
thread_local bool is_callback_thread = false;

void SetLastError(const char* function, absl::string_view message) {
  std::snprintf(last_error, sizeof last_error, "%s: %.*s", function,
                static_cast<int>(message.size()), message.data());
}

rocprofd_status_t ToC(absl::StatusCode code) {
  switch (code) {
    case absl::StatusCode::kOk:
      return ROCPROFD_OK;
    case absl::StatusCode::kInvalidArgument:
    case absl::StatusCode::kOutOfRange:
      return ROCPROFD_ERROR_INVALID_ARGUMENT;
    case absl::StatusCode::kNotFound:
      return ROCPROFD_ERROR_NOT_FOUND;
    case absl::StatusCode::kAlreadyExists:
      return ROCPROFD_ERROR_ALREADY_EXISTS;
    case absl::StatusCode::kPermissionDenied:
    case absl::StatusCode::kUnauthenticated:
      return ROCPROFD_ERROR_PERMISSION_DENIED;
    case absl::StatusCode::kResourceExhausted:
      return ROCPROFD_ERROR_RESOURCE_EXHAUSTED;
    case absl::StatusCode::kFailedPrecondition:
    case absl::StatusCode::kAborted:
      return ROCPROFD_ERROR_FAILED_PRECONDITION;
    case absl::StatusCode::kUnimplemented:
      return ROCPROFD_ERROR_UNSUPPORTED;
    case absl::StatusCode::kUnavailable:
      return ROCPROFD_ERROR_UNAVAILABLE;
    case absl::StatusCode::kDataLoss:
      return ROCPROFD_ERROR_DATA_LOSS;
    default:
      return ROCPROFD_ERROR_INTERNAL;
  }
}

}  // namespace

absl::Status Catching(Body body) noexcept {
  try {
    return body();
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("");  // A message would need memory.
  } catch (const std::exception& exception) {
    return absl::InternalError(std::string("an exception was thrown: ") + exception.what());
  } catch (...) {
    return absl::InternalError("an exception was thrown");
  }
}

rocprofd_status_t Enter(const char* function, Body body) noexcept {
  const absl::Status status = Catching(body);
  if (status.ok()) return ROCPROFD_OK;
  const bool lacks_memory = absl::IsResourceExhausted(status) && status.message().empty();
  SetLastError(function, lacks_memory ? "out of memory" : status.message());
  return ToC(status.code());
}

rocprofd_status_t EnterToWait(const char* function, Body body) noexcept {
  if (!is_callback_thread) return Enter(function, body);
  SetLastError(function, "it waits for callbacks, and was called from one; use another thread");
  return ROCPROFD_ERROR_IN_CALLBACK;
}

void MarkCallbackThread() { is_callback_thread = true; }

absl::Status RequireNotNull(bool is_set, std::string_view name) {
  return is_set ? absl::OkStatus() : absl::InvalidArgumentError(fmt::format("`{}` is null", name));
}

absl::Status RequireKnownFlags(uint64_t flags, uint64_t known) {
  if ((flags & ~known) == 0) return absl::OkStatus();
  return absl::UnimplementedError(fmt::format(
      "this library, version {}, does not know the flags {:#x}", ROCPROFD_VERSION, flags & ~known));
}

absl::Status CheckStructSize(size_t size) {
  if (size != 0 && size <= kMaxStructBytes && size % sizeof(uint64_t) == 0) return absl::OkStatus();
  return absl::InvalidArgumentError(
      fmt::format("a struct's `size` is {}; set it to the struct's sizeof", size));
}

absl::Status CopyStructIn(const void* theirs, size_t their_size, void* ours, size_t our_size) {
  RETURN_IF_ERROR(CheckStructSize(their_size));
  const std::string_view bytes(static_cast<const char*>(theirs), their_size);
  if (bytes.find_first_not_of('\0', our_size) != std::string_view::npos) {
    return absl::UnimplementedError(fmt::format(
        "the options set fields that this library, version {}, does not know", ROCPROFD_VERSION));
  }
  std::memcpy(ours, theirs, std::min(their_size, our_size));
  return absl::OkStatus();
}

}  // namespace rocprofd::c_api

const char* rocprofd_last_error() { return rocprofd::c_api::last_error; }
