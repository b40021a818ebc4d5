// One row for each library whose calls are recorded, and its functions by id and by name.
//
// Every parameter and result of these functions travels in 64-bit integer registers or stack
// slots: "words". So one wrapper serves them all. Recorded arguments are plain words, first those
// of the registers and then those of the stack, followed by the result's.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "rocprofd/abi/hip_functions.h"
#include "rocprofd/abi/hsa_functions.h"
#include "rocprofd/abi/rccl_functions.h"
#include "rocprofd/records.h"

namespace rocprofd::abi {

inline constexpr size_t kMaxFunctionIds = 1024;

enum class Table : uint8_t { kUnknown, kHsaCore, kHsaAmd, kHsaImage, kHip, kRccl };

// A library, or one of HSA's tables.
struct Library {
  Table table;
  rocprofd_kind_t kind;  // Of the records of its calls.
  // The ids that are set aside for its functions.
  uint16_t first_id;
  uint16_t last_id;
  std::string_view status_type;  // A result of this type is the record's `status`.
  std::string_view domain;       // rocprofv3's name for it.
  std::string_view flag;  // "hsa-core" makes --hsa-core-trace. Empty if the kind's flag serves.
  std::string_view help;
};

inline constexpr Library kLibraries[] = {
    {Table::kHsaCore, ROCPROFD_KIND_HSA_CALL, 1, 199, "hsa_status_t", "HSA_CORE_API", "hsa-core",
     "HSA core calls"},
    {Table::kHsaAmd, ROCPROFD_KIND_HSA_CALL, 200, 399, "hsa_status_t", "HSA_AMD_EXT_API", "hsa-amd",
     "HSA calls of AMD's extension"},
    {Table::kHsaImage, ROCPROFD_KIND_HSA_CALL, 400, 511, "hsa_status_t", "HSA_IMAGE_EXT_API",
     "hsa-image", "HSA image calls"},
    {Table::kHip, ROCPROFD_KIND_HIP_CALL, 512, 895, "hipError_t", "HIP_RUNTIME_API", "hip-runtime",
     "HIP runtime calls"},
    {Table::kRccl, ROCPROFD_KIND_RCCL_CALL, 896, 1022, "ncclResult_t", "RCCL_API"},
};

// Stands in for the library of a later release's function.
inline constexpr Library kUnknownLibrary{.domain = "UNKNOWN_API"};

constexpr const Library& LibraryOf(uint16_t function_id) {
  for (const Library& library : kLibraries) {
    if (library.first_id <= function_id && function_id <= library.last_id) return library;
  }
  return kUnknownLibrary;
}

// The size of an array that any id of an HSA function can index.
inline constexpr size_t kHsaFunctionIds = [] {
  size_t end = 0;
  for (const Library& library : kLibraries) {
    if (library.kind == ROCPROFD_KIND_HSA_CALL && library.last_id >= end) end = library.last_id + 1;
  }
  return end;
}();

#define ROCPROFD_ALL_FUNCTIONS(X) \
  ROCPROFD_HSA_CORE_FUNCTIONS(X)  \
  ROCPROFD_HSA_AMD_FUNCTIONS(X)   \
  ROCPROFD_HSA_IMAGE_FUNCTIONS(X) \
  ROCPROFD_HIP_FUNCTIONS(X)       \
  ROCPROFD_RCCL_FUNCTIONS(X)

// For example id::hsa_init.
namespace id {
#define ROCPROFD_ID(number, name, result, parameters) inline constexpr uint16_t name = number;
ROCPROFD_ALL_FUNCTIONS(ROCPROFD_ID)
#undef ROCPROFD_ID
}  // namespace id

struct Parameter {
  std::string_view type;
  std::string_view name;
  size_t first_word = 0;

  constexpr size_t words() const {
    if (type == "dim3" || type == "hsa_fabric_handle_t") return 2;
    if (type == "hipExtent") return 3;
    if (type == "hipPitchedPtr") return 4;
    if (type == "ncclUniqueId") return 16;
    return type == "hipIpcMemHandle_t" || type == "hipIpcEventHandle_t" ? 8 : 1;
  }
};

struct Function {
  uint16_t id;
  std::string_view name;
  std::string_view result;
  std::string_view parameters;

  constexpr const Library& library() const { return LibraryOf(id); }
  constexpr Table table() const { return library().table; }
  constexpr rocprofd_kind_t kind() const { return library().kind; }
  constexpr bool returns_status() const { return result == library().status_type; }

  // By x86-64's rules, a struct of over two words goes on the stack even if registers are free.
  template <typename Visitor>
  constexpr void ForEachParameter(Visitor&& visit) const {
    constexpr size_t kRegisters = 6;
    size_t next_register = 0, next_on_stack = kRegisters;
    for (std::string_view rest = parameters; !rest.empty();) {
      const size_t comma = rest.find(", ");
      const std::string_view text = rest.substr(0, comma);
      const size_t space = text.rfind(' ');
      Parameter parameter{text.substr(0, space), text.substr(space + 1)};
      const size_t size = parameter.words();
      size_t& next =
          size <= 2 && next_register + size <= kRegisters ? next_register : next_on_stack;
      parameter.first_word = next;
      next += size;
      visit(parameter);
      rest = comma == std::string_view::npos ? std::string_view() : rest.substr(comma + 2);
    }
  }

  constexpr size_t words() const {
    size_t end = 0;
    ForEachParameter([&](const Parameter& parameter) {
      if (parameter.first_word >= end) end = parameter.first_word + parameter.words();
    });
    return end;
  }
};

#define ROCPROFD_ENTRY(number, name, result, parameters) \
  Function{number, #name, result, parameters},
inline constexpr auto kFunctions =
    std::to_array<Function>({ROCPROFD_ALL_FUNCTIONS(ROCPROFD_ENTRY)});
#undef ROCPROFD_ENTRY

// Maps a function's id to its index in kFunctions plus one, or to 0 if it has none.
inline constexpr auto kPlaceOfId = [] {
  std::array<uint16_t, kMaxFunctionIds> places{};
  for (size_t i = 0; i < kFunctions.size(); ++i) places[kFunctions[i].id] = i + 1;
  return places;
}();

// FindFunction() returns null for an id or a name that this build does not know.
constexpr const Function* FindFunction(uint16_t id) {
  return id < kMaxFunctionIds && kPlaceOfId[id] != 0 ? &kFunctions[kPlaceOfId[id] - 1] : nullptr;
}
constexpr const Function* FindFunction(std::string_view name) {
  for (const Function& function : kFunctions) {
    if (function.name == name) return &function;
  }
  return nullptr;
}

}  // namespace rocprofd::abi
