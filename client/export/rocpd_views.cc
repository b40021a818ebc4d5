// The views of a rocpd file that people query. They have the names and columns of rocprofv3's, and
// some columns more.

#include <fmt/core.h>

#include "client/export/collective_annotations.h"
#include "client/export/rocpd_schema.h"

namespace rocprofd::exporters {
namespace {

// Joins the row of `table` whose id is in `column`. Ids are unique in our files, but `rocpd merge`
// takes these views into one in which they are not.
std::string Join(std::string_view table, std::string_view alias, std::string_view column) {
  return fmt::format(" JOIN rocpd_{0} {1} ON {1}.id = {2} AND {1}.guid = it.guid", table, alias,
                     column);
}

// The columns and the joins call the table `it`.
std::string View(std::string_view view, std::string_view table, std::string_view columns,
                 std::string_view joins) {
  return fmt::format("CREATE VIEW {} AS SELECT {} FROM rocpd_{} it{}", view, columns, table, joins);
}

// Makes a view with the columns and joins that every table of events has.
std::string EventView(std::string_view view, std::string_view table, std::string_view columns,
                      const std::string& joins) {
  return View(view, table,
              fmt::format(R"(
    it.id, it.guid, it.nid, process.pid, thread.tid, kind.string AS category,
    it.start, it.[end], it.[end] - it.start AS duration,
    event.stack_id, event.parent_stack_id, event.correlation_id AS corr_id, {},
    json_extract(process.extdata, '$.rank') AS rank, thread.name AS thread_name)",
                          columns),
              Join("info_process", "process", "it.pid") + Join("info_thread", "thread", "it.tid") +
                  Join("event", "event", "it.event_id") +
                  Join("string", "kind", "event.category_id") + joins);
}

std::string AgentColumns(std::string_view alias) {
  return fmt::format(
      "{0}.absolute_index AS {0}_abs_index, {0}.logical_index AS {0}_log_index, "
      "{0}.type_index AS {0}_type_index, {0}.type AS {0}_type",
      alias);
}

constexpr char kGraphColumns[] = R"(,
    json_extract(it.extdata, '$.graph_id') AS graph_id,
    json_extract(it.extdata, '$.graph_node') AS graph_node)";

// The durations of a top view are in microseconds.
std::string TopView(std::string_view view, std::string_view events) {
  return fmt::format(R"(
    CREATE VIEW {} AS
    SELECT name, count(*) AS total_calls, total(duration) / 1e3 AS total_duration,
           avg(duration) / 1e3 AS average,
           100 * total(duration) / sum(total(duration)) OVER () AS percentage
    FROM ({}) GROUP BY name ORDER BY 3 DESC)",
                     view, events);
}

constexpr char kDerivedViews[] = R"(
    CREATE VIEW region_args AS
    SELECT regions.id, regions.guid, regions.nid, regions.pid, arg.type, arg.name, arg.value
    FROM rocpd_arg arg JOIN regions USING (event_id, guid);

    CREATE VIEW regions_and_samples AS SELECT * FROM regions;

    CREATE VIEW rocprofd_unfinished AS
    SELECT pid, tid, category, name, status, submit FROM rocpd_unfinished)";

// As in rocprofv3, work that overlaps is counted twice. A copy that a kernel made is that kernel.
constexpr char kBusyView[] = R"(
    CREATE VIEW busy AS
    WITH work (agent, guid, began, ended) AS (
      SELECT agent_id, guid, start, [end] FROM rocpd_kernel_dispatch
      UNION ALL SELECT dst_agent_id, guid, start, [end] FROM rocpd_memory_copy
      WHERE json_extract(extdata, '$.dispatch_id') IS NULL),
    wall (ns) AS (SELECT max(ended) - min(began) FROM work)
    SELECT it.absolute_index AS agent_id, it.type, sum(ended - began) AS GpuTime,
           wall.ns AS WallTime, total(ended - began) / wall.ns AS Busy
    FROM work JOIN rocpd_info_agent it ON it.id = work.agent AND it.guid = work.guid, wall
    GROUP BY it.absolute_index)";

// rocprofv3 lacks this view. Each collective is a region, whose arguments become columns here.
std::string CollectivesView() {
  std::string columns;
  auto add = [&](std::string_view name, std::string_view type, std::string_view column = {}) {
    columns += fmt::format(", CAST(max(CASE arg.name WHEN '{}' THEN arg.value END) AS {}) AS {}",
                           name, type, column.empty() ? name : column);
  };
  add("communicator", "TEXT");
  add("rank", "INTEGER", "communicator_rank");
  for (const char* name : {"ranks", "sequence", "bytes", "peer", "data_type", "reduction"}) {
    add(name, "INTEGER");
  }
  for (const std::string_view name : kCollectiveTimes) add(name, "NUMERIC");
  return fmt::format(R"(
    CREATE VIEW collectives AS
    SELECT it.id, it.guid, it.nid, it.pid, it.tid, it.rank, it.name, it.start{}
    FROM regions it JOIN rocpd_arg arg USING (event_id, guid)
    WHERE it.category = 'COLLECTIVE' GROUP BY it.id, it.guid)",
                     columns);
}

void CreateCatalogViews(Database& database) {
  const std::string process = Join("info_process", "process", "it.pid");
  const std::string node = Join("info_node", "node", "it.nid");
  database.Execute(View("processes", "info_process", R"(
    it.nid, node.machine_id, node.system_name, node.hostname, it.guid, it.ppid, it.pid,
    it.init, it.start, it.[end], it.fini, it.command,
    json_extract(it.extdata, '$.rank') AS rank,
    json_extract(it.extdata, '$.world_size') AS world_size,
    json_extract(it.extdata, '$.job') AS job, json_extract(it.extdata, '$.pod') AS pod)",
                        node));
  database.Execute(View("threads", "info_thread", R"(
    it.nid, node.machine_id, node.system_name, node.hostname, it.guid, process.pid, it.tid,
    it.name)",
                        process + node));
  database.Execute(View("code_objects", "info_code_object", R"(
    it.id, it.guid, it.nid, process.pid, agent.absolute_index AS agent_abs_index, it.uri,
    it.load_base, it.load_size, it.load_delta, it.storage_type AS storage_type_str)",
                        process + Join("info_agent", "agent", "it.agent_id")));
  database.Execute(View("kernel_symbols", "info_kernel_symbol", R"(
    it.id, it.guid, it.nid, process.pid, it.id AS kernel_id, it.code_object_id,
    it.kernel_name, it.display_name, it.display_name AS formatted_kernel_name,
    it.kernel_object, it.kernarg_segment_size, it.group_segment_size,
    it.private_segment_size, it.sgpr_count, it.arch_vgpr_count, it.accum_vgpr_count,
    json_extract(it.extdata, '$.truncated_kernel_name') AS truncated_kernel_name)",
                        process));
}

void CreateEventViews(Database& database) {
  const std::string label = Join("string", "label", "it.name_id");
  const std::string agent = Join("info_agent", "agent", "it.agent_id");
  const std::string stream = Join("info_stream", "stream", "it.stream_id");
  database.Execute(
      EventView("regions", "region", "label.string AS name, it.event_id, event.extdata", label));
  database.Execute(EventView("kernels", "kernel_dispatch",
                             AgentColumns("agent") + R"(,
    symbol.display_name AS name, label.string AS region, symbol.code_object_id,
    it.kernel_id, it.dispatch_id, it.queue_id, it.stream_id,
    queue.name AS queue, stream.name AS stream,
    grid_size_x AS grid_x, grid_size_y AS grid_y, grid_size_z AS grid_z,
    workgroup_size_x AS workgroup_x, workgroup_size_y AS workgroup_y,
    workgroup_size_z AS workgroup_z,
    it.group_segment_size AS lds_size, symbol.group_segment_size AS static_lds_size,
    it.private_segment_size AS scratch_size, symbol.private_segment_size AS static_scratch_size,
    arch_vgpr_count AS vgpr_count, accum_vgpr_count, sgpr_count)" +
                                 kGraphColumns,
                             agent + stream + Join("info_kernel_symbol", "symbol", "it.kernel_id") +
                                 Join("string", "label", "it.region_name_id") +
                                 Join("info_queue", "queue", "it.queue_id")));
  database.Execute(EventView("memory_copies", "memory_copy",
                             AgentColumns("src_agent") + ", " + AgentColumns("dst_agent") + R"(,
    label.string AS name, it.size, it.queue_id, it.stream_id, stream.name AS stream_name,
    src_agent.name AS src_device, dst_agent.name AS dst_device, src_address, dst_address,
    json_extract(it.extdata, '$.dispatch_id') AS dispatch_id)" +
                                 kGraphColumns,
                             label + stream + Join("info_agent", "dst_agent", "it.dst_agent_id") +
                                 " LEFT" + Join("info_agent", "src_agent", "it.src_agent_id") +
                                 " AND label.string NOT LIKE 'MEMORY_FILL%'"));
  database.Execute(EventView(
      "memory_allocations", "memory_allocate",
      AgentColumns("agent") + ", agent.name AS agent_name, it.type, it.level, it.address, it.size",
      " LEFT" + agent));
}

void CreateCounterViews(Database& database) {
  const std::string dispatch =
      " JOIN rocpd_kernel_dispatch k ON k.event_id = it.event_id AND k.guid = it.guid" +
      Join("info_pmc", "pmc", "it.pmc_id") + Join("info_process", "process", "k.pid") +
      Join("info_kernel_symbol", "symbol", "k.kernel_id");
  database.Execute(View("counters_collection", "pmc_event", AgentColumns("agent") + R"(,
    it.id, it.guid, k.nid, process.pid, thread.tid, k.dispatch_id, k.kernel_id, it.event_id,
    event.correlation_id, event.stack_id, event.parent_stack_id, k.agent_id, k.queue_id,
    grid_size_x, grid_size_y, grid_size_z, grid_size_x * grid_size_y * grid_size_z AS grid_size,
    workgroup_size_x, workgroup_size_y, workgroup_size_z,
    workgroup_size_x * workgroup_size_y * workgroup_size_z AS workgroup_size,
    symbol.display_name AS kernel_name, symbol.display_name AS kernel_region,
    symbol.code_object_id, k.group_segment_size AS lds_block_size,
    k.private_segment_size AS scratch_size, arch_vgpr_count AS vgpr_count, accum_vgpr_count,
    sgpr_count, pmc.name AS counter_name, pmc.symbol AS counter_symbol, pmc.id AS counter_id,
    component, description, block, expression, value_type, is_constant, is_derived, it.value,
    k.start, k.[end], k.[end] - k.start AS duration, 'KERNEL_DISPATCH' AS category, event.extdata,
    json_extract(it.extdata, '$.pass') AS pass, json_extract(it.extdata, '$.status') AS status)",
                        dispatch + Join("event", "event", "it.event_id") +
                            Join("info_agent", "agent", "k.agent_id") +
                            Join("info_thread", "thread", "k.tid")));
  database.Execute(View("counter_values", "pmc_event", R"(
    process.pid, k.dispatch_id, symbol.display_name AS kernel_name, pmc.name AS counter_name,
    one.key / json_extract(it.extdata, '$.engines')
      / json_extract(it.extdata, '$.instances') AS xcc,
    one.key / json_extract(it.extdata, '$.engines')
      % json_extract(it.extdata, '$.instances') AS instance,
    one.key % json_extract(it.extdata, '$.engines') AS shader_engine, one.value)",
                        dispatch + ", json_each(it.extdata, '$.values') one"));
  database.Execute(View("gpu_counters", "gpu_counter", R"(
    gpu, name AS counter_name, value, start, [end], [end] - start AS duration,
    json_extract(extdata, '$.pass') AS pass, json_extract(extdata, '$.status') AS status)",
                        ""));
}

}  // namespace

void CreateRocpdViews(Database& database) {
  CreateCatalogViews(database);
  CreateEventViews(database);
  CreateCounterViews(database);
  database.Execute(kDerivedViews);
  database.Execute(CollectivesView());
  database.Execute(kBusyView);
  database.Execute(TopView("top_kernels", "SELECT name, duration FROM kernels"));
  database.Execute(TopView("top", R"(
    SELECT name, duration FROM kernels
    UNION ALL SELECT name, duration FROM memory_copies WHERE dispatch_id IS NULL
    UNION ALL SELECT name, duration FROM regions)"));
}

}  // namespace rocprofd::exporters
