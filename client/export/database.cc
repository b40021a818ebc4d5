#include "client/export/database.h"

#include <sqlite3.h>

#include <cerrno>
#include <filesystem>

namespace rocprofd::exporters {

Database::Database(std::string path) : path_(std::move(path)) {
  // The path is made absolute, so that SQLite cannot take it for ":memory:" or a URI.
  const std::filesystem::path name = path_.empty() ? "" : std::filesystem::absolute(path_);
  Check(sqlite3_open_v2(name.c_str(), &connection_, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                        nullptr));
  Execute("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
}

Database::~Database() {
  for (Statement statement : statements_) sqlite3_finalize(statement);
  sqlite3_close(connection_);
}

void Database::Execute(const std::string& sql) {
  if (status_.ok()) Check(sqlite3_exec(connection_, sql.c_str(), nullptr, nullptr, nullptr));
}

void Database::DefineText(const char* function, std::string& text) {
  auto give = [](sqlite3_context* context, int, sqlite3_value**) {
    const auto& value = *static_cast<const std::string*>(sqlite3_user_data(context));
    sqlite3_result_text(context, value.data(), value.size(), SQLITE_STATIC);
  };
  if (!status_.ok()) return;
  Check(sqlite3_create_function(connection_, function, 0, SQLITE_UTF8, &text, give, nullptr,
                                nullptr));
}

Database::Statement Database::Prepare(const std::string& sql) {
  Statement& statement = statements_.emplace_back();
  if (status_.ok()) Check(sqlite3_prepare_v2(connection_, sql.c_str(), -1, &statement, nullptr));
  return statement;
}

uint64_t Database::Run(Statement statement, std::initializer_list<Value> values) {
  if (!status_.ok()) return 0;
  int place = 0;
  for (const Value& value : values) {
    ++place;
    if (const auto* text = std::get_if<std::string_view>(&value)) {
      // A null pointer would mean NULL.
      Check(sqlite3_bind_text(statement, place, text->empty() ? "" : text->data(), text->size(),
                              SQLITE_STATIC));
    } else if (const std::optional<uint64_t>& number = std::get<0>(value)) {
      Check(sqlite3_bind_int64(statement, place, *number));
    } else {
      Check(sqlite3_bind_null(statement, place));
    }
  }
  const int stepped = sqlite3_step(statement);
  const uint64_t result = stepped == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0;
  Check(sqlite3_reset(statement));  // Repeats the step's error.
  return result;
}

absl::Status Database::Commit() {
  Execute("COMMIT");
  return status_;
}

void Database::Check(int result) {
  if (result == SQLITE_OK || !status_.ok()) return;
  const std::string what = path_.empty()
                               ? "cannot write a temporary database; TMPDIR chooses its folder"
                               : path_ + ": cannot write";
  status_ = result == SQLITE_FULL ? absl::ErrnoToStatus(ENOSPC, what)
                                  : absl::UnknownError(what + ": " + sqlite3_errmsg(connection_));
}

}  // namespace rocprofd::exporters
