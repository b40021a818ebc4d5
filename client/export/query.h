// Runs one SQL statement over the views of a capture's rocpd export, in a temporary database. The
// command owns it, and uses it from one thread.
#pragma once

#include <absl/functional/function_ref.h>

#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "client/export/exporters.h"
#include "client/export/rocpd_schema.h"

namespace rocprofd::exporters {

class Query {
 public:
  // NULL, a number or a text. A blob is given in hexadecimal.
  using Value = std::variant<std::monostate, int64_t, double, std::string>;

  // Gives INVALID_ARGUMENT for anything but one statement that only reads. It needs no capture, so
  // a mistake is found before one is loaded.
  static absl::StatusOr<std::unique_ptr<Query>> Prepare(const std::string& sql);
  ~Query();

  // No two columns have the same name.
  const std::vector<std::string>& columns() const { return columns_; }
  // The kinds of record that the statement can reach. Only they are loaded.
  abi::KindSet kinds() const { return kinds_; }

  // Call Load() once, and then ForEachRow() once.
  absl::Status Load(CaptureView& view);
  absl::Status ForEachRow(absl::FunctionRef<void(std::span<const Value>)> visit);

 private:
  Query() = default;

  absl::Status Compile(const std::string& sql);
  // Says what SQLite objects to, and what there is to choose from.
  absl::Status ExplainError(const std::string& sql);
  std::string List(const std::string& sql);

  Database database_{""};
  RocpdSchema schema_{database_, "query"};
  Database::Statement statement_ = nullptr;
  std::vector<std::string> columns_;
  abi::KindSet kinds_ = 0;
};

}  // namespace rocprofd::exporters
