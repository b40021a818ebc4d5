#include "client/cli/captures/query.h"

#include <fmt/format.h>

#include <cstdio>

#include "base/text.h"
#include "client/cli/json.h"
#include "client/cli/output.h"
#include "client/export/csv_file.h"
#include "client/export/query.h"

namespace rocprofd::cli {
namespace {

using exporters::CsvFile;
using exporters::Query;
using Row = std::span<const Query::Value>;

void Put(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stdout); }

bool IsText(const Query::Value& value) { return std::holds_alternative<std::string>(value); }

// NULL is empty.
std::string TextOf(const Query::Value& value) {
  if (const auto* number = std::get_if<int64_t>(&value)) return fmt::to_string(*number);
  if (const auto* real = std::get_if<double>(&value)) return fmt::to_string(*real);
  return IsText(value) ? std::get<std::string>(value) : "";
}

Json ToJsonValue(const Query::Value& value) {
  if (const auto* number = std::get_if<int64_t>(&value)) return *number;
  if (const auto* real = std::get_if<double>(&value)) return *real;
  return IsText(value) ? Json(ValidUtf8(std::get<std::string>(value))) : Json();
}

absl::Status PrintTable(Query& query) {
  std::vector<std::vector<std::string>> rows;
  std::vector<bool> has_text(query.columns().size());
  RETURN_IF_ERROR(query.ForEachRow([&](Row row) {
    std::vector<std::string>& cells = rows.emplace_back();
    for (size_t i = 0; i < row.size(); ++i) {
      const auto* real = std::get_if<double>(&row[i]);
      cells.push_back(real != nullptr ? fmt::format("{:.12g}", *real) : TextOf(row[i]));
      if (IsText(row[i])) has_text[i] = true;
    }
  }));
  std::vector<std::string> headings;
  for (size_t i = 0; i < has_text.size(); ++i) {
    const std::string name = Printable(query.columns()[i]);
    headings.push_back(has_text[i] && !name.starts_with('>') ? name : ">" + name);
  }
  Table table(headings);
  for (std::vector<std::string>& cells : rows) table.AddRow(std::exchange(cells, {}));
  table.Print();
  return absl::OkStatus();
}

// Unlike a table, CSV and JSON are printed a row at a time.
absl::Status PrintCsv(Query& query) {
  auto print = [](Row row) {
    std::string line;
    for (const Query::Value& value : row) {
      line.append(IsText(value) ? CsvFile::Quote(TextOf(value)) : TextOf(value)).push_back(',');
    }
    line.pop_back();
    // Readers skip an empty line, which a single NULL would be.
    Put(line.empty() ? "\"\"\n" : line + "\n");
  };
  print(std::vector<Query::Value>(query.columns().begin(), query.columns().end()));
  return query.ForEachRow(print);
}

absl::Status PrintRowsAsJson(Query& query, const v1::Completeness& completeness) {
  auto one_line = [](const Json& json) {
    std::string text = Dump(json, kOneLine);
    text.pop_back();
    return text;
  };
  Json object;
  std::vector<std::string> keys;
  for (const std::string& column : query.columns()) keys.push_back(ValidUtf8(column));
  Put(fmt::format("{{\"columns\":{},\n\"rows\":[", one_line(keys)));
  std::string_view separator = "\n";
  RETURN_IF_ERROR(query.ForEachRow([&](Row row) {
    for (size_t i = 0; i < row.size(); ++i) object[keys[i]] = ToJsonValue(row[i]);
    Put(std::exchange(separator, ",\n"));
    Put(one_line(object));
  }));
  Put(fmt::format("\n],\n\"completeness\":{}}}\n", one_line(JsonOf(completeness))));
  return absl::OkStatus();
}

}  // namespace

Outcome RunQuery(const QueryRequest& request, const Globals& globals) {
  if (request.csv && globals.json) {
    return absl::InvalidArgumentError("--csv and --json are two forms of output; choose one");
  }
  ASSIGN_OR_RETURN(const auto query, Query::Prepare(request.sql));
  ASSIGN_OR_RETURN(const auto view, analysis::CaptureView::Open(request.path, request.filter));
  RETURN_IF_ERROR(query->Load(*view));
  const v1::Completeness& completeness = view->reader().session().completeness();
  if (globals.json) {
    RETURN_IF_ERROR(PrintRowsAsJson(*query, completeness));
  } else {
    RETURN_IF_ERROR(request.csv ? PrintCsv(*query) : PrintTable(*query));
  }
  std::fflush(stdout);
  const int status = SayCompleteness(completeness, view->reader().event_count());
  if (!view->is_filtered() || query->kinds() == 0 || view->found_events()) return status;
  Say("none of the records that the query reads passes the filters");
  return kExitIncomplete;
}

}  // namespace rocprofd::cli
