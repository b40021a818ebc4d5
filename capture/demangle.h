// Demangles the names of kernels, which come from anyone. Any thread may call it.
#pragma once

#include <string>
#include <string_view>

namespace rocprofd::capture {

// A C++ symbol as its source spells it. Any other name, one of over 8 KB, and one that would expand
// past 256 KB, comes back unchanged.
std::string Demangle(std::string_view symbol_untrusted);

// From now on, so does a name that takes over 10 ms of CPU time: some take years and print nothing.
// It takes SIGVTALRM for itself, so it is for a program's main() to call, and not for a library.
void LimitDemanglingTime();

}  // namespace rocprofd::capture
