#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/status.h"

struct sqlite3;
struct sqlite3_stmt;

namespace rocprofd::exporters {

// A new SQLite file, written in one transaction. The first error sticks.
class Database {
 public:
  using Statement = sqlite3_stmt*;
  // A number, which may be NULL, or UTF-8.
  using Value = std::variant<std::optional<uint64_t>, std::string_view>;

  // The file exists, and is empty.
  explicit Database(std::string path);
  Database(const Database&) = delete;
  ~Database();

  void Execute(const std::string& sql);
  Statement Prepare(const std::string& sql);
  // Returns the first column of its first row, or 0.
  uint64_t Run(Statement statement, std::initializer_list<Value> values);

  const absl::Status& status() const { return status_; }
  absl::Status Commit();

 private:
  void Check(int result);

  const std::string path_;
  sqlite3* connection_ = nullptr;
  std::vector<Statement> statements_;
  absl::Status status_;
};

}  // namespace rocprofd::exporters
