#include "daemon/diagnosis.h"

#include <fmt/core.h>

#include "daemon/node/topology.h"

namespace rocprofd::daemon {
namespace {

v1::Check& AddCheck(v1::Diagnosis& diagnosis, const std::string& name, v1::Check::Result result,
                    const std::string& detail) {
  v1::Check& check = *diagnosis.add_checks();
  check.set_name(name);
  check.set_result(result);
  check.set_detail(detail);
  return check;
}

void CheckGpus(const v1::Node& node, v1::Diagnosis& diagnosis) {
  if (node.gpus().empty())
    AddCheck(diagnosis, "gpu", v1::Check::RESULT_FAILED, node.no_gpu_reason());
  for (const v1::Gpu& gpu : node.gpus()) {
    AddCheck(diagnosis, "gpu", v1::Check::RESULT_OK,
             fmt::format("{} at {}", gpu.name(), gpu.pci_address()))
        .set_gpu_index(gpu.index());
  }
}

void CheckAgents(const std::vector<v1::Process>& processes, v1::Diagnosis& diagnosis) {
  for (const v1::Process& process : processes) {
    if (process.reason().empty()) continue;
    AddCheck(diagnosis, "agent", v1::Check::RESULT_UNAVAILABLE,
             fmt::format("process {}: {}", process.pid(), process.reason()));
  }
}

}  // namespace

v1::Diagnosis Diagnose(const Tenant& caller, const Producers& producers,
                       SamplingSources& sampling) {
  const v1::Node node = ReadNode();
  v1::Diagnosis diagnosis;
  AddCheck(diagnosis, "daemon", v1::Check::RESULT_OK,
           fmt::format("rocprofd {} on {}", node.daemon_version(), node.hostname()));
  CheckGpus(node, diagnosis);
  CheckAgents(producers.DescribeFor(caller), diagnosis);
  std::vector<const Producer*> agents;
  for (const Producer& producer : producers.all()) {
    if (caller.Sees(producer.identity().tenant)) agents.push_back(&producer);
  }
  sampling.Diagnose(node, agents, diagnosis);
  return diagnosis;
}

}  // namespace rocprofd::daemon
