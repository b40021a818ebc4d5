#pragma once

#include <string>
#include <string_view>

namespace rocprofd::capture {

// A C++ symbol as its source spells it. Any other name, one of over 8 KB, and one that would expand
// past 256 KB, comes back unchanged.
std::string Demangle(std::string_view symbol_untrusted);

}  // namespace rocprofd::capture
