// Guesses what a user meant by a word that names no command.
#pragma once

#include <string>
#include <vector>

namespace rocprofd::cli {

// What to type in the place of a first word that is no command, or nothing. `commands` has each
// with its parents, as in "session start".
std::string CommandMeantBy(const std::string& word, const std::vector<std::string>& commands);

}  // namespace rocprofd::cli
