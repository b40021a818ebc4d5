// Guesses what a user meant by a name that does not exist.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rocprofd {

// Returns the one of `names` that is within a few typing errors of `word`, or else the only one
// that begins with `word`, or else "". Case does not count, and a name of several words is compared
// by its last word.
std::string NearestName(std::string_view word, const std::vector<std::string>& names);

}  // namespace rocprofd
