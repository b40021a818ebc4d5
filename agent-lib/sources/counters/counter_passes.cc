#include "agent-lib/sources/counters/counter_passes.h"

#include <cstring>
#include <stdexcept>
#include <utility>

#include "agent-lib/core/guarded.h"
#include "agent-lib/sources/lease/command_buffer.h"

namespace rocprofd::agent {
namespace {

using aqlprofile::Api;
using Settings = abi::CounterSettings;

AqlPacket ToAql(const aqlprofile::Packet& packet) {
  return JumpPacket(packet.address, packet.length_and_flags);
}

// The library takes an event for each instance of its block.
std::vector<aqlprofile::Event> EventsOf(const Settings::Group& group) {
  std::vector<aqlprofile::Event> events;
  for (const Settings::Event& event : group.used()) {
    for (uint32_t instance = 0; instance < event.instances; ++instance) {
      events.push_back({instance, event.id, event.flags, event.block});
    }
  }
  return events;
}

}  // namespace

CounterPasses::CounterPasses(AqlprofileLibrary& library, const GpuAllocator& allocator,
                             const Settings& settings)
    : library_(library), allocator_(allocator), settings_(settings), queue_(allocator) {
  const aqlprofile::AgentInfo info{allocator.architecture().c_str(), settings.xccs,
                                   settings.engines, settings.compute_units,
                                   settings.arrays_per_engine};
  aqlprofile::Handle agent{};
  CheckHsa(library_.Call([&](const Api& api) { return api.register_agent(&agent, &info); }),
           "describe the GPU to aqlprofile");
  for (const Settings::Group& group : std::span(settings_.groups, settings_.group_count)) {
    AddPass(agent, group);
  }
}

CounterPasses::~CounterPasses() {
  Guarded([&] {
    library_.Call([&](const Api& api) {
      for (const Pass& pass : passes_) api.delete_counter_packets(pass.handle);
      return HSA_STATUS_SUCCESS;
    });
  });
}

void CounterPasses::AddPass(aqlprofile::Handle agent, const Settings::Group& group) {
  const aqlprofile::Allocate allocate = [](void** memory, uint64_t size, uint32_t, void* context) {
    auto& self = *static_cast<CounterPasses*>(context);
    return self.failure_.Catch(
        [&] { *memory = self.allocations_.emplace_back(self.allocator_.Host(size)).get(); });
  };
  const aqlprofile::Copy copy = [](void* to, const void* from, size_t size, void*) {
    if (to != nullptr) std::memcpy(to, from, size);
    return HSA_STATUS_SUCCESS;
  };

  const std::vector<aqlprofile::Event> events = EventsOf(group);
  const aqlprofile::CounterProfile profile{agent, events.data(),
                                           static_cast<uint32_t>(events.size())};
  Pass pass;
  const hsa_status_t status = library_.Call([&](const Api& api) {
    return api.create_counter_packets(&pass.handle, &pass.packets, profile, allocate, IgnoreFree,
                                      copy, this);
  });
  failure_.ThrowIfAny();
  CheckHsa(status, "get aqlprofile's packets for these counters");
  passes_.push_back(pass);
}

void CounterPasses::Start(uint32_t group) {
  group_ = group;
  on_ = true;
  queue_.Run({ToAql(passes_.at(group).packets.start)}, "start its counters");
}

void CounterPasses::Sample() {
  queue_.Run({ToAql(passes_.at(group_).packets.read)}, "read its counters");
}

void CounterPasses::Stop() {
  const aqlprofile::CounterPackets& packets = passes_.at(group_).packets;
  if (std::exchange(on_, false)) {
    queue_.Run({ToAql(packets.read), ToAql(packets.stop)}, "stop its counters");
  } else {
    queue_.Run({ToAql(packets.stop)}, "stop its counters");
  }
}

std::span<const uint64_t> CounterPasses::Values() {
  values_.assign(settings_.ValuesOf(settings_.groups[group_]), 0);
  values_stored_ = 0;
  const aqlprofile::OnCount store = [](aqlprofile::Event event, uint64_t sample, uint64_t value,
                                       void* self) {
    const bool fits = static_cast<CounterPasses*>(self)->Store(event, sample, value);
    return fits ? HSA_STATUS_SUCCESS : HSA_STATUS_ERROR;
  };
  const hsa_status_t status = library_.Call(
      [&](const Api& api) { return api.iterate_counts(passes_[group_].handle, store, this); });
  if (status != HSA_STATUS_SUCCESS || values_stored_ != values_.size()) {
    throw std::runtime_error(
        "this aqlprofile gives the counters other dimensions than we know; upgrade rocprofd");
  }
  return values_;
}

uint32_t CounterPasses::jump_flags() const {
  return passes_.at(0).packets.start.length_and_flags & ~aqlprofile::kLengthMask;
}

bool CounterPasses::Store(const aqlprofile::Event& event, uint64_t sample, uint64_t value) {
  size_t first = 0;
  for (const Settings::Event& ours : settings_.groups[group_].used()) {
    const uint32_t count = settings_.ValuesOf(ours);
    if (ours.block == event.block && ours.id == event.id && ours.flags == event.flags) {
      if (sample >= count || sample / ours.engines % ours.instances != event.instance) return false;
      values_[first + sample] = value;
      ++values_stored_;
      return true;
    }
    first += count;
  }
  return false;
}

}  // namespace rocprofd::agent
