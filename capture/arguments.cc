#include "capture/arguments.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "rocprofd/abi/functions.h"
#include "rocprofd/abi/kinds.h"

namespace rocprofd::capture {
namespace {

enum class Shown { kUnsigned, kSigned, kHexadecimal, kBoolean, kTuple };

struct Type {
  size_t size;
  Shown shown;
  size_t member_size = 0;  // Of a tuple.
};

constexpr std::string_view kHandles[] = {"hipArray_const_t",
                                         "hipArray_t",
                                         "hipDeviceptr_t",
                                         "hipEvent_t",
                                         "hipExternalMemory_t",
                                         "hipFunction_t",
                                         "hipGraphExec_t",
                                         "hipGraph_t",
                                         "hipHostFn_t",
                                         "hipLibrary_t",
                                         "hipMemGenericAllocationHandle_t",
                                         "hipMemPool_t",
                                         "hipMipmappedArray_t",
                                         "hipModule_t",
                                         "hipStreamCallback_t",
                                         "hipStream_t",
                                         "hsa_agent_t",
                                         "hsa_amd_ais_file_handle_t",
                                         "hsa_amd_deallocation_callback_t",
                                         "hsa_amd_external_semaphore_t",
                                         "hsa_amd_memory_pool_t",
                                         "hsa_amd_queue_intercept_handler",
                                         "hsa_amd_runtime_queue_notifier",
                                         "hsa_amd_signal_handler",
                                         "hsa_amd_system_event_callback_t",
                                         "hsa_amd_vmem_alloc_handle_t",
                                         "hsa_cache_t",
                                         "hsa_callback_data_t",
                                         "hsa_code_object_reader_t",
                                         "hsa_code_object_t",
                                         "hsa_code_symbol_t",
                                         "hsa_executable_symbol_t",
                                         "hsa_executable_t",
                                         "hsa_ext_image_t",
                                         "hsa_ext_sampler_t",
                                         "hsa_isa_t",
                                         "hsa_region_t",
                                         "hsa_signal_group_t",
                                         "hsa_signal_t",
                                         "hsa_wavefront_t",
                                         "ncclComm_t"};

Type TypeNamed(std::string_view name) {
  if (name.ends_with('*') || std::ranges::count(kHandles, name)) return {8, Shown::kHexadecimal};
  if (name == "uint64_t" || name == "size_t" || name == "unsigned long long") {
    return {8, Shown::kUnsigned};
  }
  if (name == "hsa_signal_value_t" || name == "int64_t") return {8, Shown::kSigned};
  // Of the next three types, only the first word is shown.
  if (name == "hsa_fabric_handle_t") return {16, Shown::kHexadecimal};
  if (name == "ncclUniqueId") return {128, Shown::kHexadecimal};
  if (name.starts_with("hipIpc")) return {64, Shown::kHexadecimal};
  if (name == "int" || name == "int32_t" || name == "hsa_file_t") return {4, Shown::kSigned};
  if (name == "uint16_t" || name == "unsigned short") return {2, Shown::kUnsigned};
  if (name == "unsigned char") return {1, Shown::kUnsigned};
  if (name == "bool") return {1, Shown::kBoolean};
  if (name == "dim3") return {12, Shown::kTuple, 4};
  if (name == "hipMemLocation") return {8, Shown::kTuple, 4};
  if (name == "hipExtent") return {24, Shown::kTuple, 8};
  if (name == "hipPitchedPtr") return {32, Shown::kTuple, 8};
  return {4, Shown::kUnsigned};  // Every enumeration is of this sort.
}

// A register holds rubbish above a narrow value, so only the type's own bytes are read.
Argument Decode(std::string_view name, std::string_view type_name, const char* bytes) {
  const Type type = TypeNamed(type_name);
  Argument argument{name, type_name, 0, {}};
  std::memcpy(&argument.raw, bytes, std::min(type.size, sizeof argument.raw));
  switch (type.shown) {
    case Shown::kUnsigned:
      argument.value = std::to_string(argument.raw);
      break;
    case Shown::kSigned:
      if (type.size == 4) argument.raw = static_cast<int32_t>(argument.raw);
      argument.value = std::to_string(static_cast<int64_t>(argument.raw));
      break;
    case Shown::kHexadecimal:
      argument.value = fmt::format("{:#x}", argument.raw);
      break;
    case Shown::kBoolean:
      argument.value = argument.raw != 0 ? "true" : "false";
      break;
    case Shown::kTuple:
      for (size_t at = 0; at < type.size; at += type.member_size) {
        uint64_t member = 0;
        std::memcpy(&member, bytes + at, type.member_size);
        argument.value += fmt::format("{}{}", at == 0 ? "(" : ", ", member);
      }
      argument.value += ')';
      break;
  }
  return argument;
}

}  // namespace

size_t SizeOfType(std::string_view type) { return TypeNamed(type).size; }

std::vector<Argument> ArgumentsOf(const rocprofd_record_t& record) {
  std::vector<Argument> arguments;
  if (record.data_size == 0) return arguments;
  const abi::Function* function = abi::FindFunction(record.operation);
  if (function == nullptr || function->kind() != record.kind) return arguments;
  constexpr size_t kWord = sizeof(uint64_t);
  const size_t words = function->words();
  if (record.data_size != (words + 1) * kWord) return arguments;

  const char* data = rocprofd_record_data(&record);
  function->ForEachParameter([&](const abi::Parameter& parameter) {
    arguments.push_back(
        Decode(parameter.name, parameter.type, data + parameter.first_word * kWord));
  });
  if (!function->returns_status() && function->result != "void") {
    arguments.push_back(Decode("result", function->result, data + words * kWord));
  }
  return arguments;
}

}  // namespace rocprofd::capture
