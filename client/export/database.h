// A new SQLite database, written in one transaction. The first error sticks. An export or a query
// owns it, and uses it from one thread.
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

class Database {
 public:
  using Statement = sqlite3_stmt*;
  // A number, which may be NULL, or UTF-8.
  using Value = std::variant<std::optional<uint64_t>, std::string_view>;

  // The file must exist and be empty. An empty path makes a temporary database that has no name.
  explicit Database(std::string path);
  Database(const Database&) = delete;
  ~Database();

  void Execute(const std::string& sql);
  // Defines an SQL function that gives what `text` holds at the time.
  void DefineText(const char* function, std::string& text);
  Statement Prepare(const std::string& sql);
  // Runs the statement, and returns the first column of its first row, or 0.
  uint64_t Run(Statement statement, std::initializer_list<Value> values);

  sqlite3* connection() const { return connection_; }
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
