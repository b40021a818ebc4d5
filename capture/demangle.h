// Demangles the names of kernels, which come from anyone. Any thread may call it.
#pragma once

#include <string>
#include <string_view>

namespace rocprofd::capture {

// Returns a C++ symbol as its source spells it. Any other name, one of over 8 KB, and one that
// would expand past 256 KB, comes back unchanged.
std::string Demangle(std::string_view symbol_untrusted);

// Makes Demangle() also give up on a name after 10 ms of CPU time, since some names take years and
// print nothing. It takes SIGVTALRM for itself, so a program's main() may call it and a library may
// not.
void LimitDemanglingTime();

}  // namespace rocprofd::capture
