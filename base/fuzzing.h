// What an x_fuzzer.cc defines, and what it may use. docs/testing.md says how to run one.
#pragma once

#include <cstdint>
#include <cstring>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace rocprofd::fuzzing {

// Each fuzzer defines these two. `x_fuzzer --write-seeds FOLDER` makes files of the seeds.
std::vector<std::string> Seeds();
void Run(std::string_view input);

// A check that fails aborts, so that the fuzzer keeps the input.
void Check(bool holds, std::source_location where = std::source_location::current());
void Check(const absl::Status& status,
           std::source_location where = std::source_location::current());

// Returns a directory that is emptied after each input.
const std::string& ScratchDirectory();

// An input of several parts has a separator and no sizes, so that a mutation can lengthen one.
std::vector<std::string_view> Parts(std::string_view input);
std::string Joined(const std::vector<std::string>& parts);

// Removes a value from the front of the input. Bytes that the input lacks are zero.
template <typename Value>
Value Take(std::string_view& input) {
  Value value{};
  input.remove_prefix(input.copy(reinterpret_cast<char*>(&value), sizeof value));
  return value;
}

template <typename... Values>
std::string BytesOf(const Values&... values) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
  return bytes;
}

}  // namespace rocprofd::fuzzing
