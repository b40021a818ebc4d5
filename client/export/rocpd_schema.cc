#include "client/export/rocpd_schema.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <xxhash.h>

#include <vector>

#include "base/status.h"

namespace rocprofd::exporters {
namespace {

// Columns are integers unless they are marked: $ for text, ~ for a real number, * for JSON. Every
// table but the first also has `id` and `guid`. rocprofv3 names them all, and readers expect all.
struct Table {
  std::string_view name;
  std::string_view columns;
};

constexpr Table kTables[] = {
    {"metadata", "$tag $value"},
    {"string", "$string"},
    {"info_node",
     "hash $machine_id $system_name $hostname $release $version $hardware_name $domain_name"},
    {"info_process", "nid ppid pid init fini start end $command *environment *extdata"},
    {"info_thread", "nid ppid pid tid $name start end *extdata"},
    {"info_agent",
     "nid pid $type absolute_index logical_index type_index uuid $name $model_name $vendor_name "
     "$product_name $user_name *extdata"},
    {"info_queue", "nid pid $name *extdata"},
    {"info_stream", "nid pid $name *extdata"},
    {"info_pmc",
     "nid pid agent_id $target_arch event_code instance_id $name $symbol $description "
     "$long_description $component $units $value_type $block $expression is_constant is_derived "
     "*extdata"},
    {"info_code_object",
     "nid pid agent_id $uri load_base load_size load_delta $storage_type *extdata"},
    {"info_kernel_symbol",
     "nid pid code_object_id $kernel_name $display_name kernel_object kernarg_segment_size "
     "kernarg_segment_alignment group_segment_size private_segment_size sgpr_count arch_vgpr_count "
     "accum_vgpr_count *extdata"},
    {"track", "nid pid tid name_id *extdata"},
    {"event",
     "category_id stack_id parent_stack_id correlation_id *call_stack *line_info *extdata"},
    {"arg", "event_id position $type $name $value *extdata"},
    {"pmc_event", "event_id pmc_id ~value *extdata"},
    {"region", "nid pid tid start end name_id event_id *extdata"},
    {"sample", "track_id timestamp event_id *extdata"},
    {"kernel_dispatch",
     "nid pid tid agent_id kernel_id dispatch_id queue_id stream_id start end private_segment_size "
     "group_segment_size workgroup_size_x workgroup_size_y workgroup_size_z grid_size_x "
     "grid_size_y grid_size_z region_name_id event_id *extdata"},
    {"memory_copy",
     "nid pid tid start end name_id dst_agent_id dst_address src_agent_id src_address size "
     "queue_id stream_id region_name_id event_id *extdata"},
    {"memory_allocate",
     "nid pid tid agent_id $type $level start end address size queue_id stream_id event_id "
     "*extdata"},
    // We add this table, since rocprofv3's have no place for an event without an end. `rocpd merge`
    // needs it to be named like theirs.
    {"unfinished", "pid tid $category $name $status submit"},
    // We add this table for the counts of a whole GPU, which belong to no process.
    {"gpu_counter", "gpu $name ~value start end *extdata"},
};

std::vector<std::string> Words(std::string_view text) { return absl::StrSplit(ToAbsl(text), ' '); }

std::string Definition(std::string_view column) {
  switch (column[0]) {
    case '$':
      return fmt::format("[{}] TEXT", column.substr(1));
    case '~':
      return fmt::format("[{}] REAL", column.substr(1));
    case '*':
      return fmt::format("[{}] TEXT DEFAULT '{{}}'", column.substr(1));
    default:
      return fmt::format("[{}] INTEGER", column);
  }
}

std::string GuidFrom(std::string_view seed) {
  const XXH128_hash_t hash = XXH3_128bits(seed.data(), seed.size());
  std::string guid = fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
  for (const size_t dash : {8, 13, 18, 23}) guid.insert(dash, "-");
  return guid;
}

}  // namespace

RocpdSchema::RocpdSchema(Database& database, std::string_view seed)
    : database_(database),
      seed_(seed),
      guid_(GuidFrom(seed)),
      suffix_("_" + absl::StrReplaceAll(guid_, {{"-", "_"}})) {
  database.DefineText("current_guid", guid_);
  for (const Table& table : kTables) {
    std::string columns = "id INTEGER PRIMARY KEY";
    if (&table != kTables) columns += fmt::format(", guid TEXT DEFAULT '{}'", guid_);
    for (const std::string& column : Words(table.columns)) columns += ", " + Definition(column);
    if (table.name == "string") columns += ", UNIQUE (string, guid)";
    // ROCm Optiq looks for the tables by their suffix, and scripts use the plain names.
    database.Execute(
        fmt::format("CREATE TABLE {0} ({1}); CREATE VIEW rocpd_{2} AS SELECT * FROM {0}",
                    TableName(table.name), columns, table.name));
  }
  CreateRocpdViews(database);
  const Database::Statement metadata = Inserter("metadata", "tag value");
  database.Run(metadata, {"schema_version", "3"});
  database.Run(metadata, {"uuid", suffix_});
  database.Run(metadata, {"guid", guid_});
}

void RocpdSchema::BeginProcess(uint32_t index) {
  guid_ = GuidFrom(index == 0 ? seed_ : fmt::format("{} {}", seed_, index));
}

std::string RocpdSchema::TableName(std::string_view table) const {
  return fmt::format("rocpd_{}{}", table, suffix_);
}

Database::Statement RocpdSchema::Inserter(std::string_view table, std::string_view columns,
                                          std::string_view clauses) {
  const std::vector<std::string> names = Words(columns);
  const bool has_guid = table != kTables[0].name;
  return database_.Prepare(fmt::format("INSERT INTO {} ([{}]{}) VALUES ({}{}) {}", TableName(table),
                                       fmt::join(names, "], ["), has_guid ? ", guid" : "",
                                       fmt::join(std::vector(names.size(), '?'), ", "),
                                       has_guid ? ", current_guid()" : "", clauses));
}

}  // namespace rocprofd::exporters
