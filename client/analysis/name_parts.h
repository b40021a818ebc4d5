// Takes demangled names and markers' texts apart. A name that is not C++ passes through whole.
#pragma once

#include <string>
#include <string_view>

namespace rocprofd::analysis {

// "a::gemm<16>" from "void a::gemm<16>(float*)".
std::string WithoutSignature(std::string_view name);

// "a::gemm" from "void a::gemm<16>(float*)".
std::string StemOf(std::string_view name);

// "step #" from "step 12", since a program may count in its markers' texts.
std::string WithoutNumbers(std::string_view text);

}  // namespace rocprofd::analysis
