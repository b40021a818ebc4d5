// rocprofv3's flags and formats that rocprofctl does not take, and what to type instead.
#pragma once

#include <string_view>

namespace rocprofd::cli {

// `flag` has its dashes. Empty if rocprofv3 has no such flag. A command's own flag of that name
// comes first, so a flag that is added needs no change here to work.
std::string_view AdviceForFlag(std::string_view flag);
std::string_view AdviceForFormat(std::string_view format);

}  // namespace rocprofd::cli
