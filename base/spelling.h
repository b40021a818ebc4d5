// Guesses what a user meant by a name that does not exist.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rocprofd {

// The one of `names` that is a slip of the fingers away, or else the only one that begins with
// `word`. Empty if there is none. Case does not count, and a name of several words is known by its
// last.
std::string NearestName(std::string_view word, const std::vector<std::string>& names);

}  // namespace rocprofd
