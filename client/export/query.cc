#include "client/export/query.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>
#include <set>

#include "client/export/rocpd.h"
#include "client/export/rocprofv3_terms.h"

namespace rocprofd::exporters {
namespace {

// A statement can reach a table or a view only by naming it.
std::set<std::string> WordsOf(const std::string& sql) {
  std::string text = absl::AsciiStrToLower(sql);
  std::ranges::replace_if(
      text, [](char c) { return !absl::ascii_isalnum(c) && c != '_'; }, ' ');
  return absl::StrSplit(text, ' ', absl::SkipEmpty());
}

// The kinds that fill the view of this name. Most of a full capture is calls, which few queries
// need.
abi::KindSet KindsBehind(std::string_view word) {
  // Dispatches and copies are loaded together, so that a stream has the same id in any query.
  constexpr abi::KindSet kWork =
      abi::KindBit(ROCPROFD_KIND_KERNEL_DISPATCH) | abi::KindBit(ROCPROFD_KIND_MEMORY_COPY);
  constexpr abi::KindSet kAllocations =
      abi::KindBit(ROCPROFD_KIND_MEMORY_ALLOCATION) | abi::KindBit(ROCPROFD_KIND_SCRATCH_MEMORY);
  if (word == "kernels" || word == "top_kernels" || word == "memory_copies" || word == "busy" ||
      word == "kernel_symbols" || word == "code_objects") {
    return kWork;
  }
  if (word == "counters_collection" || word == "counter_values" || word == "gpu_counters" ||
      (word.starts_with("rocpd_") &&
       (word.find("pmc") != word.npos || word.find("gpu_counter") != word.npos))) {
    return kWork | analysis::kCountKinds;
  }
  if (word == "memory_allocations") return kAllocations;
  if (word == "collectives") return abi::KindBit(ROCPROFD_KIND_COLLECTIVE);
  if (word.starts_with("region")) return ExportedKinds() & ~kWork & ~kAllocations;
  return word.starts_with("rocp") || word == "threads" || word == "top" ? ExportedKinds() : 0;
}

Query::Value ValueOf(sqlite3_stmt* statement, int column) {
  const int type = sqlite3_column_type(statement, column);
  if (type == SQLITE_NULL) return {};
  if (type == SQLITE_INTEGER) return int64_t{sqlite3_column_int64(statement, column)};
  if (type == SQLITE_FLOAT) return sqlite3_column_double(statement, column);
  const auto* first = static_cast<const char*>(sqlite3_column_blob(statement, column));
  const std::string bytes(first, first + sqlite3_column_bytes(statement, column));
  return type == SQLITE_BLOB ? absl::BytesToHexString(bytes) : bytes;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Query>> Query::Prepare(const std::string& sql) {
  std::unique_ptr<Query> query(new Query);
  RETURN_IF_ERROR(query->database_.status());
  RETURN_IF_ERROR(query->Compile(sql));
  for (const std::string& word : WordsOf(sql)) query->kinds_ |= KindsBehind(word);
  return query;
}

Query::~Query() { sqlite3_finalize(statement_); }

absl::Status Query::Compile(const std::string& sql) {
  sqlite3* const connection = database_.connection();
  const char* rest = nullptr;
  if (sqlite3_prepare_v2(connection, sql.c_str(), -1, &statement_, &rest) != SQLITE_OK) {
    return ExplainError(sql);
  }
  sqlite3_stmt* second = nullptr;
  const bool has_more =
      sqlite3_prepare_v2(connection, rest, -1, &second, nullptr) != SQLITE_OK || second != nullptr;
  sqlite3_finalize(second);
  if (has_more) {
    return absl::InvalidArgumentError("the query has more than one statement; join them with WITH");
  }
  const int count = sqlite3_column_count(statement_);
  if (count == 0 || sqlite3_stmt_readonly(statement_) == 0) {
    return absl::InvalidArgumentError(
        "the query must be a SELECT, such as 'SELECT * FROM top_kernels'; `rocprofctl export -f "
        "rocpd` makes a database that can be changed");
  }
  for (int i = 0; i < count; ++i) {
    const std::string name = sqlite3_column_name(statement_, i);
    std::string distinct = name;
    for (int use = 2; std::ranges::count(columns_, distinct) != 0; ++use) {
      distinct = fmt::format("{}_{}", name, use);
    }
    columns_.push_back(distinct);
  }
  return absl::OkStatus();
}

absl::Status Query::ExplainError(const std::string& sql) {
  const std::string problem = sqlite3_errmsg(database_.connection());
  const std::string views = List(
      "SELECT name FROM sqlite_master WHERE type = 'view' AND name NOT GLOB 'rocpd_*' ORDER BY 1");
  std::string message = "in the query: " + problem;
  if (problem.starts_with("no such table")) message += "; the views are " + views;
  if (problem.starts_with("no such column")) {
    const std::set<std::string> words = WordsOf(sql);
    for (const std::string& view : WordsOf(views)) {
      if (!words.contains(view)) continue;
      message += fmt::format("; {} has {}", view,
                             List(fmt::format("SELECT name FROM pragma_table_info('{}')", view)));
    }
  }
  return absl::InvalidArgumentError(message);
}

// Runs one of our own statements, and joins the first column of its rows with commas.
std::string Query::List(const std::string& sql) {
  const Database::Statement statement = database_.Prepare(sql);
  std::string list;
  while (sqlite3_step(statement) == SQLITE_ROW) {
    list += (list.empty() ? "" : ", ") + std::get<std::string>(ValueOf(statement, 0));
  }
  return list;
}

absl::Status Query::Load(CaptureView& view) { return FillRocpd(view, kinds_, database_, schema_); }

absl::Status Query::ForEachRow(absl::FunctionRef<void(std::span<const Value>)> visit) {
  std::vector<Value> row(columns_.size());
  int result = SQLITE_OK;
  while ((result = sqlite3_step(statement_)) == SQLITE_ROW) {
    for (size_t i = 0; i < row.size(); ++i) row[i] = ValueOf(statement_, static_cast<int>(i));
    visit(row);
  }
  if (result == SQLITE_DONE) return absl::OkStatus();
  return absl::UnknownError(
      fmt::format("the query failed: {}", sqlite3_errmsg(database_.connection())));
}

}  // namespace rocprofd::exporters
