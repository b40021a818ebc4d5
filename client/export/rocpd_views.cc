#include <fmt/core.h>

#include "client/export/rocpd_schema.h"

namespace rocprofd::exporters {
namespace {

// A file holds one guid, so ids alone are enough to join on.

// The columns and joins that every table of events has. The table is called `it`.
std::string EventView(std::string_view view, std::string_view table, std::string_view columns,
                      std::string_view joins) {
  return fmt::format(R"(
    CREATE VIEW {} AS
    SELECT it.id, it.guid, it.nid, process.pid, thread.tid, kind.string AS category,
           it.start, it.[end], it.[end] - it.start AS duration,
           event.stack_id, event.parent_stack_id, event.correlation_id AS corr_id, {}
    FROM rocpd_{} it
    JOIN rocpd_info_process process ON process.id = it.pid
    JOIN rocpd_info_thread thread ON thread.id = it.tid
    JOIN rocpd_event event ON event.id = it.event_id
    JOIN rocpd_string kind ON kind.id = event.category_id {})",
                     view, columns, table, joins);
}

std::string AgentColumns(std::string_view alias) {
  return fmt::format(
      "{0}.absolute_index AS {0}_abs_index, {0}.logical_index AS {0}_log_index, "
      "{0}.type_index AS {0}_type_index, {0}.type AS {0}_type",
      alias);
}

// In microseconds.
std::string TopView(std::string_view view, std::string_view events) {
  return fmt::format(R"(
    CREATE VIEW {} AS
    SELECT name, count(*) AS total_calls, total(duration) / 1e3 AS total_duration,
           avg(duration) / 1e3 AS average,
           100 * total(duration) / sum(total(duration)) OVER () AS percentage
    FROM ({}) GROUP BY name ORDER BY 3 DESC)",
                     view, events);
}

constexpr char kCatalogViews[] = R"(
    CREATE VIEW processes AS
    SELECT it.nid, node.machine_id, node.system_name, node.hostname, it.guid, it.ppid, it.pid,
           it.init, it.start, it.[end], it.fini, it.command
    FROM rocpd_info_process it JOIN rocpd_info_node node ON node.id = it.nid;

    CREATE VIEW threads AS
    SELECT it.nid, node.machine_id, node.system_name, node.hostname, it.guid, process.pid, it.tid,
           it.name
    FROM rocpd_info_thread it
    JOIN rocpd_info_process process ON process.id = it.pid
    JOIN rocpd_info_node node ON node.id = it.nid;

    CREATE VIEW code_objects AS
    SELECT it.id, it.guid, it.nid, process.pid, it.agent_id AS agent_abs_index, it.uri,
           it.load_base, it.load_size, it.load_delta, it.storage_type AS storage_type_str
    FROM rocpd_info_code_object it JOIN rocpd_info_process process ON process.id = it.pid;

    CREATE VIEW kernel_symbols AS
    SELECT it.id, it.guid, it.nid, process.pid, it.id AS kernel_id, it.code_object_id,
           it.kernel_name, it.display_name, it.display_name AS formatted_kernel_name,
           it.kernel_object, it.kernarg_segment_size, it.group_segment_size,
           it.private_segment_size, it.sgpr_count, it.arch_vgpr_count, it.accum_vgpr_count
    FROM rocpd_info_kernel_symbol it JOIN rocpd_info_process process ON process.id = it.pid)";

constexpr char kRegionArgumentsView[] = R"(
    CREATE VIEW region_args AS
    SELECT regions.id, regions.guid, regions.nid, regions.pid, arg.type, arg.name, arg.value
    FROM rocpd_arg arg JOIN regions USING (event_id))";

// As in rocprofv3, work that overlaps is counted twice. A copy that a kernel made is that kernel.
constexpr char kBusyView[] = R"(
    CREATE VIEW busy AS
    WITH work (agent_id, began, ended) AS (
      SELECT agent_id, start, [end] FROM rocpd_kernel_dispatch
      UNION ALL SELECT dst_agent_id, start, [end] FROM rocpd_memory_copy
      WHERE json_extract(extdata, '$.dispatch_id') IS NULL),
    wall (ns) AS (SELECT max(ended) - min(began) FROM work)
    SELECT agent_id, agent.type, sum(ended - began) AS GpuTime, wall.ns AS WallTime,
           total(ended - began) / wall.ns AS Busy
    FROM work JOIN rocpd_info_agent agent ON agent.id = agent_id, wall GROUP BY agent_id)";

}  // namespace

void CreateRocpdViews(Database& database) {
  database.Execute(kCatalogViews);
  database.Execute(EventView("regions", "region",
                             "label.string AS name, it.event_id, event.extdata",
                             "JOIN rocpd_string label ON label.id = it.name_id"));
  database.Execute(EventView("kernels", "kernel_dispatch", AgentColumns("agent") + R"(,
           symbol.display_name AS name, label.string AS region, symbol.code_object_id,
           it.kernel_id, it.dispatch_id, it.queue_id, it.stream_id,
           queue.name AS queue, stream.name AS stream,
           grid_size_x AS grid_x, grid_size_y AS grid_y, grid_size_z AS grid_z,
           workgroup_size_x AS workgroup_x, workgroup_size_y AS workgroup_y,
           workgroup_size_z AS workgroup_z,
           it.group_segment_size AS lds_size, symbol.group_segment_size AS static_lds_size,
           it.private_segment_size AS scratch_size,
           symbol.private_segment_size AS static_scratch_size,
           arch_vgpr_count AS vgpr_count, accum_vgpr_count, sgpr_count)",
                             R"(
    JOIN rocpd_info_agent agent ON agent.id = it.agent_id
    JOIN rocpd_info_kernel_symbol symbol ON symbol.id = it.kernel_id
    JOIN rocpd_string label ON label.id = it.region_name_id
    JOIN rocpd_info_queue queue ON queue.id = it.queue_id
    JOIN rocpd_info_stream stream ON stream.id = it.stream_id)"));
  database.Execute(EventView("memory_copies", "memory_copy",
                             AgentColumns("src_agent") + ", " + AgentColumns("dst_agent") + R"(,
           label.string AS name, it.size, it.queue_id, it.stream_id, stream.name AS stream_name,
           src_agent.name AS src_device, dst_agent.name AS dst_device, src_address, dst_address,
           json_extract(it.extdata, '$.dispatch_id') AS dispatch_id)",
                             R"(
    JOIN rocpd_string label ON label.id = it.name_id
    LEFT JOIN rocpd_info_agent src_agent ON src_agent.id = it.src_agent_id
    JOIN rocpd_info_agent dst_agent ON dst_agent.id = it.dst_agent_id
    JOIN rocpd_info_stream stream ON stream.id = it.stream_id)"));
  database.Execute(EventView(
      "memory_allocations", "memory_allocate",
      AgentColumns("agent") + ", agent.name AS agent_name, it.type, it.level, it.address, it.size",
      "LEFT JOIN rocpd_info_agent agent ON agent.id = it.agent_id"));
  database.Execute(kRegionArgumentsView);
  database.Execute(kBusyView);
  database.Execute(TopView("top_kernels", "SELECT name, duration FROM kernels"));
  database.Execute(TopView("top", R"(
    SELECT name, duration FROM kernels
    UNION ALL SELECT name, duration FROM memory_copies WHERE dispatch_id IS NULL
    UNION ALL SELECT name, duration FROM regions)"));
}

}  // namespace rocprofd::exporters
