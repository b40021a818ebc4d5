// The tables and views of rocprofv3's SQLite format, schema 3. An export or a query owns one, and
// uses it from one thread.
//
// AMD's tools take a guid for a process, and join every table on it. So each process has a guid,
// and its own rows of everything, even of strings and agents. All share one set of tables, in which
// ids are unique: views over a set for each process would be slow, and SQLite limits their number.
#pragma once

#include <string>
#include <string_view>

#include "client/export/database.h"

namespace rocprofd::exporters {

class RocpdSchema {
 public:
  // Creates the tables and views. `seed` tells this capture from others, with which readers may
  // merge it.
  RocpdSchema(Database& database, std::string_view seed);
  RocpdSchema(const RocpdSchema&) = delete;

  // The rows that are added from now on are this process's.
  void BeginProcess(uint32_t index);

  // Prepares an INSERT that takes a value for each of `columns`, which are separated by spaces.
  Database::Statement Inserter(std::string_view table, std::string_view columns,
                               std::string_view clauses = {});

 private:
  std::string TableName(std::string_view table) const;

  Database& database_;
  const std::string seed_;
  std::string guid_;  // The current process's. The first has the file's.
  std::string suffix_;
};

// Adds the views for queries, over the views that stand for the tables.
void CreateRocpdViews(Database& database);

}  // namespace rocprofd::exporters
