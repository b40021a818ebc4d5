// Disassembles with ROCm's comgr, which is loaded only when needed, so that a laptop without it can
// read captures. The Symbolizer owns a Disassembler for each architecture, and uses it on one
// thread.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/status.h"

namespace rocprofd::analysis {

class Disassembler {
 public:
  struct Instruction {
    std::string text;
    uint32_t size = 0;
  };

  // `architecture` is as in "gfx90a". The error says what to install.
  static absl::StatusOr<std::unique_ptr<Disassembler>> For(const std::string& architecture);
  Disassembler(const Disassembler&) = delete;
  ~Disassembler();

  // The instruction at the start of `code`, or an empty one if there is none.
  Instruction First(std::string_view code) const;

 private:
  struct Library;

  Disassembler(const Library& library, uint64_t handle) : library_(library), handle_(handle) {}

  const Library& library_;
  const uint64_t handle_;
};

}  // namespace rocprofd::analysis
