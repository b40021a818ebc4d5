// The functions of rocprofd.h that need no daemon.

#include "capture/arguments.h"
#include "capture/capture_reader.h"
#include "client/c_api/batch_builder.h"
#include "client/c_api/boundary.h"
#include "client/c_api/completeness.h"
#include "rocprofd/abi/functions.h"

namespace rocprofd::c_api {
namespace {

uint64_t DroppedOf(const v1::Completeness& completeness, abi::KindSet kinds) {
  uint64_t dropped = 0;
  auto add = [&](const auto& counts) {
    for (const v1::KindCount& count : counts) {
      if (capture::IsAmong(count.kind(), kinds & kAllEventKinds)) dropped += count.dropped();
    }
  };
  for (const v1::ProcessAccount& account : completeness.processes()) add(account.counts());
  add(completeness.device_counts());
  return dropped;
}

absl::Status ReadRecords(capture::CaptureReader& reader, abi::KindSet kinds, BatchBuilder batch) {
  const v1::Completeness& completeness = reader.session().completeness();
  const uint64_t dropped = DroppedOf(completeness, kinds);
  const absl::Status read = reader.Read(kinds, [&](const capture::Batch& block) {
    batch.Add(block);
    if (batch.full()) batch.Deliver(dropped, completeness.evicted());
    return absl::OkStatus();
  });
  batch.Deliver(dropped, completeness.evicted());
  return read;
}

void VisitArguments(const rocprofd_record_t& record, rocprofd_argument_callback_t callback,
                    void* user_data) {
  for (const capture::Argument& argument : capture::ArgumentsOf(record)) {
    const std::string name(argument.name);
    const std::string type(argument.type);
    const rocprofd_argument_t shown{.size = sizeof shown,
                                    .name = name.c_str(),
                                    .type = type.c_str(),
                                    .value = argument.value.c_str(),
                                    .raw = argument.raw};
    callback(&shown, user_data);
  }
}

}  // namespace
}  // namespace rocprofd::c_api

namespace c_api = rocprofd::c_api;

rocprofd_status_t rocprofd_capture_read(const char* path, uint64_t kinds,
                                        rocprofd_batch_callback_t callback, void* user_data,
                                        rocprofd_completeness_t* completeness) {
  return c_api::Enter(__func__, [&] {
    REQUIRE_NOT_NULL(path);
    ASSIGN_OR_RETURN(const auto reader, rocprofd::capture::CaptureReader::Open(path));
    if (callback != nullptr) {
      RETURN_IF_ERROR(c_api::ReadRecords(*reader, kinds != 0 ? kinds : c_api::kAllEventKinds,
                                         {callback, user_data}));
    }
    return completeness != nullptr ? c_api::WriteCompleteness(reader->session(), completeness)
                                   : absl::OkStatus();
  });
}

rocprofd_status_t rocprofd_record_for_each_argument(const rocprofd_record_t* record,
                                                    rocprofd_argument_callback_t callback,
                                                    void* user_data) {
  return c_api::Enter(__func__, [&] {
    REQUIRE_NOT_NULL(record);
    REQUIRE_NOT_NULL(callback);
    c_api::VisitArguments(*record, callback, user_data);
    return absl::OkStatus();
  });
}

const char* rocprofd_function_name(uint32_t id) {
  if (id >= rocprofd::abi::kMaxFunctionIds) return nullptr;
  const auto* function = rocprofd::abi::FindFunction(id);
  return function != nullptr ? function->name.data() : nullptr;  // A literal, so it has its NUL.
}

uint32_t rocprofd_function_id(const char* name) {
  const auto* function = name != nullptr ? rocprofd::abi::FindFunction(name) : nullptr;
  return function != nullptr ? function->id : 0;
}
