#include "client/analysis/counted_passes.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <map>
#include <set>

#include "counters/blocks.h"

namespace rocprofd::analysis {
namespace {

constexpr abi::KindSet kDispatchCounts = abi::KindBit(ROCPROFD_KIND_DISPATCH_COUNTS);

}  // namespace

// Joins the records of one pass, which follow each other on their GPU.
class CountReader::Assembler {
 public:
  using Dispatches = absl::flat_hash_map<uint64_t, std::optional<rocprofd_dispatch_t>>;

  Assembler(CountReader& reader, const Dispatches& dispatches, Visit visit)
      : reader_(reader), dispatches_(dispatches), visit_(visit) {}

  absl::Status Add(const rocprofd_record_t& record) {
    const auto& counts = abi::As<rocprofd_counts_t>(record);
    Open& open = open_[counts.gpu_id];
    if (!open.counters.empty() &&
        (open.head.dispatch_id != counts.dispatch_id || open.head.group != counts.group ||
         open.head.record.start_ns != record.start_ns)) {
      RETURN_IF_ERROR(Close(open));
    }
    if (open.counters.empty()) open.head = counts;
    Counter& counter = open.counters[counts.counter_id];
    uint32_t name_size = 0;
    const char* name = rocprofd_counts_name(&counts, &name_size);
    counter.name.assign(name, name_size);
    const uint64_t* values = rocprofd_counts_values(&counts);
    counter.values.assign(values, values + rocprofd_counts_size(&counts));
    return absl::OkStatus();
  }

  absl::Status Finish() {
    for (auto& [gpu_id, open] : open_) {
      if (!open.counters.empty()) RETURN_IF_ERROR(Close(open));
    }
    return absl::OkStatus();
  }

 private:
  struct Counter {
    std::string name;
    std::vector<double> values;
  };
  struct Open {
    rocprofd_counts_t head{};
    std::map<uint32_t, Counter> counters;
  };

  static bool Fits(const Open& open, const counters::Evaluator& evaluator) {
    const v1::CounterPlan& plan = evaluator.plan();
    return std::ranges::count(plan.gpu_ids(), open.head.gpu_id) != 0 &&
           std::ranges::all_of(open.counters, [&](const auto& entry) {
             const auto& [id, counter] = entry;
             if (id >= static_cast<uint32_t>(plan.definitions_size())) return false;
             const v1::CounterDefinition& planned = evaluator.DefinitionAt(id);
             return counters::IsRaw(planned) && evaluator.IsInGroup(id, open.head.group) &&
                    planned.name() == counter.name &&
                    counters::ValueCount(planned) == counter.values.size();
           });
  }

  // A capture that was merged from several runs can have several plans for one GPU.
  absl::Status Close(Open& open) {
    CountedPass pass{.head = open.head};
    for (const counters::Evaluator& evaluator : reader_.evaluators_) {
      if (pass.has_all || !Fits(open, evaluator)) continue;
      pass.evaluator = &evaluator;
      pass.has_all = std::ssize(open.counters) ==
                     evaluator.plan().groups(static_cast<int>(open.head.group)).counters_size();
    }
    std::map<uint32_t, Counter> counters = std::exchange(open.counters, {});
    if (pass.evaluator == nullptr) {
      ++reader_.unplanned_;
      return absl::OkStatus();
    }
    pass.values.resize(pass.evaluator->plan().definitions_size());
    for (auto& [id, counter] : counters) pass.values[id] = std::move(counter.values);
    const auto dispatch = dispatches_.find(pass.head.dispatch_id);
    if (dispatch != dispatches_.end() && dispatch->second) pass.dispatch = &*dispatch->second;
    return visit_(pass);
  }

  CountReader& reader_;
  const Dispatches& dispatches_;
  const Visit visit_;
  std::map<uint32_t, Open> open_;  // By gpu_id.
};

std::string_view CountedPass::StatusName() const {
  if (head.record.status == ROCPROFD_COUNT_NOT_ALONE) return "not_alone";
  if (head.record.status != ROCPROFD_COUNT_WHOLE) return "cut_short";
  return has_all ? "whole" : "partial";
}

TimeSpan CountedPass::Span() const {
  const bool is_timed = dispatch != nullptr && IsTimed(dispatch->work.record);
  const rocprofd_record_t& record = is_timed ? dispatch->work.record : head.record;
  return {record.start_ns, std::max(record.start_ns, record.end_ns)};
}

void CountedPass::ForEachValue(absl::FunctionRef<void(uint32_t, double)> visit) const {
  auto has = [&](uint32_t counter) { return !values[counter].empty(); };
  auto values_of = [&](uint32_t counter) { return std::span(values[counter]); };
  std::set<uint32_t> given;
  auto give = [&](uint32_t definition) {
    if (std::ranges::all_of(evaluator->InputsOf(definition), has) &&
        given.insert(definition).second)
      visit(definition, evaluator->Evaluate(definition, values_of).value_or(0));
  };
  for (const std::string& name : evaluator->plan().names()) {
    const std::optional<uint32_t> definition = evaluator->IndexOf(name);
    if (!definition) continue;
    give(*definition);
    if (evaluator->MixesPasses(*definition))
      std::ranges::for_each(evaluator->InputsOf(*definition), give);
  }
}

absl::StatusOr<CountReader> CountReader::Open(CaptureView& view) {
  CountReader reader(view);
  for (const v1::CounterPlan& plan : view.reader().session().counting().plans()) {
    absl::StatusOr<counters::Evaluator> evaluator = counters::Evaluator::Create(plan);
    if (!evaluator.ok()) {
      return absl::DataLossError("the capture's definitions of its counters cannot be used: " +
                                 MessageOf(evaluator.status()));
    }
    reader.evaluators_.push_back(*std::move(evaluator));
  }
  return reader;
}

absl::Status CountReader::ForEachDispatch(const Process& process, Visit visit) {
  if ((process.kinds & kDispatchCounts) == 0) return absl::OkStatus();
  // Only the dispatches that were counted are kept, which may be few of many.
  Assembler::Dispatches dispatches;
  RETURN_IF_ERROR(view_->ForEach({kDispatchCounts, &process},
                                 [&](const Process&, const rocprofd_record_t& record) {
                                   dispatches[abi::As<rocprofd_counts_t>(record).dispatch_id];
                                   return absl::OkStatus();
                                 }));
  RETURN_IF_ERROR(view_->ForEach({abi::KindBit(ROCPROFD_KIND_KERNEL_DISPATCH), &process},
                                 [&](const Process&, const rocprofd_record_t& record) {
                                   const auto& dispatch = abi::As<rocprofd_dispatch_t>(record);
                                   const auto wanted = dispatches.find(dispatch.work.id);
                                   if (wanted != dispatches.end()) wanted->second = dispatch;
                                   return absl::OkStatus();
                                 }));
  Assembler assembler(*this, dispatches, visit);
  RETURN_IF_ERROR(view_->ForEach(
      {kDispatchCounts, &process},
      [&](const Process&, const rocprofd_record_t& record) { return assembler.Add(record); }));
  return assembler.Finish();
}

absl::Status CountReader::ForEachInterval(Visit visit) {
  const Assembler::Dispatches none;
  Assembler assembler(*this, none, visit);
  RETURN_IF_ERROR(view_->ForEachOfDevices(
      abi::KindBit(ROCPROFD_KIND_DEVICE_COUNTS),
      [&](const rocprofd_record_t& record) { return assembler.Add(record); }));
  return assembler.Finish();
}

}  // namespace rocprofd::analysis
