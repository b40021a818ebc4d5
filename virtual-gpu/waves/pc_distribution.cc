#include "virtual-gpu/waves/pc_distribution.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "virtual-gpu/device/fault.h"

namespace rocprofd::vgpu {
namespace {

constexpr uint32_t kLiteral = 255;
constexpr uint32_t kSdwa = 249;
constexpr uint32_t kDpp = 250;

// From the first dword of a gfx9 instruction.
bool HasSecondDword(uint32_t word) {
  if (word >> 31 == 0) {  // VOP1, VOP2 and VOPC.
    const uint32_t source = word & 0x1ff;
    const uint32_t opcode = word >> 25;
    const bool has_constant = opcode == 0x17 || opcode == 0x18 || opcode == 0x24 || opcode == 0x25;
    return has_constant || source == kLiteral || source == kSdwa || source == kDpp;
  }
  if (word >> 30 == 0b11) return true;  // Memory instructions and VOP3.
  const bool first_is_literal = (word & 0xff) == kLiteral;
  const bool second_is_literal = (word >> 8 & 0xff) == kLiteral;
  switch (word >> 23) {
    case 0x174:  // s_setreg_imm32_b32
      return true;
    case 0x17d:  // SOP1
      return first_is_literal;
    case 0x17e:  // SOPC
      return first_is_literal || second_is_literal;
    default:  // SOP2, unless it is SOPK or SOPP.
      return word >> 28 != 0b1011 && (first_is_literal || second_is_literal);
  }
}

std::vector<uint32_t> InstructionOffsets(std::span<const std::byte> code) {
  std::vector<uint32_t> offsets;
  for (uint32_t word = 0, at = 0; at + sizeof word <= code.size();) {
    offsets.push_back(at);
    memcpy(&word, &code[at], sizeof word);
    at += HasSecondDword(word) ? 2 * sizeof word : sizeof word;
  }
  return offsets;
}

}  // namespace

PcDistribution PcDistribution::Of(const std::string& kernel, uint64_t entry,
                                  std::span<const std::byte> code,
                                  std::span<const PcWeight> weights) {
  const std::vector<uint32_t> offsets = InstructionOffsets(code);
  PcDistribution distribution = {.entry = entry};
  const auto add = [&](PcWeight place) {
    distribution.places[distribution.count++] = place;
    distribution.total_weight += place.weight;
  };
  for (const PcWeight& place : weights) {
    if (!std::ranges::binary_search(offsets, place.offset)) {
      Fault("--pc-weights: no instruction of %s starts at offset %#x", kernel.c_str(),
            place.offset);
    }
    add(place);
  }
  const size_t spread = weights.empty() ? std::min(offsets.size(), kMaxPcWeights) : 0;
  for (size_t i = 0; i < spread; ++i) add({offsets[i * offsets.size() / spread], 1});
  return distribution;
}

uint64_t PcDistribution::Draw(uint64_t random) const {
  if (total_weight == 0) return entry;
  uint64_t rest = random % total_weight;
  for (const PcWeight& place : places) {
    if (rest < place.weight) return entry + place.offset;
    rest -= place.weight;
  }
  return entry;
}

}  // namespace rocprofd::vgpu
