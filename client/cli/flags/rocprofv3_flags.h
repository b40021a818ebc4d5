// rocprofv3's flags and formats that rocprofctl does not take, and what to type instead.
#pragma once

#include <string_view>

namespace rocprofd::cli {

// Returns what to type instead of `flag`, which has its dashes, or an empty text if rocprofv3 has
// no such flag. A command's own flags are looked up first, so a new flag works without a change
// here.
std::string_view AdviceForFlag(std::string_view flag);
std::string_view AdviceForFormat(std::string_view format);

}  // namespace rocprofd::cli
