// The tables and views of rocprofv3's SQLite format, schema 3.
#pragma once

#include <string>
#include <string_view>

#include "client/export/database.h"

namespace rocprofd::exporters {

class RocpdSchema {
 public:
  // Creates them all. `seed` tells this capture from others, with which readers may merge it.
  RocpdSchema(Database& database, std::string_view seed);

  // Takes a value for each of `columns`, which are separated by spaces.
  Database::Statement Inserter(std::string_view table, std::string_view columns,
                               std::string_view clauses = {});

 private:
  std::string TableName(std::string_view table) const;

  Database& database_;
  std::string guid_;
  std::string suffix_;
};

// Adds the views for queries, over the views that stand for the tables.
void CreateRocpdViews(Database& database);

}  // namespace rocprofd::exporters
