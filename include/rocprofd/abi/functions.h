// The traced functions by id and by name, derived from their lists.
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
#include "rocprofd/records.h"

namespace rocprofd::abi {

inline constexpr size_t kMaxFunctionIds = 1024;

enum class Table : uint8_t { kHsaCore, kHsaAmd, kHsaImage, kHip };

#define ROCPROFD_ALL_FUNCTIONS(X) \
  ROCPROFD_HSA_CORE_FUNCTIONS(X)  \
  ROCPROFD_HSA_AMD_FUNCTIONS(X)   \
  ROCPROFD_HSA_IMAGE_FUNCTIONS(X) \
  ROCPROFD_HIP_FUNCTIONS(X)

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
    return type == "hipIpcMemHandle_t" || type == "hipIpcEventHandle_t" ? 8 : 1;
  }
};

struct Function {
  uint16_t id;
  std::string_view name;
  std::string_view result;
  std::string_view parameters;

  constexpr Table table() const {
    if (id >= id::hipLaunchKernel) return Table::kHip;
    if (id >= id::hsa_ext_image_get_capability) return Table::kHsaImage;
    return id >= id::hsa_amd_coherency_get_type ? Table::kHsaAmd : Table::kHsaCore;
  }
  constexpr rocprofd_kind_t kind() const {
    return table() == Table::kHip ? ROCPROFD_KIND_HIP_CALL : ROCPROFD_KIND_HSA_CALL;
  }
  constexpr bool returns_status() const {
    return result == "hsa_status_t" || result == "hipError_t";
  }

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

// One more than each id's index in kFunctions.
inline constexpr auto kPlaceOfId = [] {
  std::array<uint16_t, kMaxFunctionIds> places{};
  for (size_t i = 0; i < kFunctions.size(); ++i) places[kFunctions[i].id] = i + 1;
  return places;
}();

// Both return null for a function that this build does not know.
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
