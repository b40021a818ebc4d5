// Gives names, types and readable values to the words that a call was recorded with.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "rocprofd/records.h"

namespace rocprofd::capture {

struct Argument {
  std::string_view name;
  std::string_view type;
  uint64_t raw;       // Sign-extended if the type is signed. For a dim3, x and y.
  std::string value;  // Pointers and handles in hexadecimal. What they point to is never read.
};

// Returns the parameters in order, and then "result" if that is not a status. The list is empty
// unless `record` is a call that was recorded with its arguments.
std::vector<Argument> ArgumentsOf(const rocprofd_record_t& record);

// Returns the size of a type that the function lists name, so that tests can check those lists.
size_t SizeOfType(std::string_view type);

}  // namespace rocprofd::capture
