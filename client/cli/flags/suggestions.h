// Guesses what a user meant by a word that names no command or flag.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rocprofd::cli {

// The one of `names` that is a slip of the fingers away, or else the only one that begins with
// `word`. Empty if there is none. A name of several words is also known by its last.
std::string NearestName(std::string_view word, const std::vector<std::string>& names);

// What to type in the place of a first word that is no command, or nothing. `commands` has each
// with its parents, as in "session start".
std::string CommandMeantBy(const std::string& word, const std::vector<std::string>& commands);

}  // namespace rocprofd::cli
