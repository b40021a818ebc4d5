// Guesses what a user meant by a word that names no command.
#pragma once

#include <string>
#include <vector>

namespace rocprofd::cli {

// Returns what to type instead of a first word that is no command, or an empty text. `commands` has
// each command with its parents, as in "session start".
std::string CommandMeantBy(const std::string& word, const std::vector<std::string>& commands);

}  // namespace rocprofd::cli
