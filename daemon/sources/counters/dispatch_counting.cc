#include "daemon/sources/counters/dispatch_counting.h"

#include <fmt/core.h>

#include "base/text.h"
#include "daemon/sessions/completeness.h"

namespace rocprofd::daemon {
namespace {

constexpr uint64_t kMaxHeldBytes = 32 * kMB;

static_assert(int{ROCPROFD_COUNT_CUT_SHORT} == int{ROCPROFD_TRACE_CUT_SHORT} &&
              int{ROCPROFD_COUNT_NOT_ALONE} == int{ROCPROFD_TRACE_NOT_ALONE});

// One sentence, after the process's name, for each thing that its counts lack.
std::vector<std::string> ExplainCounting(const LeaseTally& tally) {
  std::vector<std::string> problems;
  auto add = [&](uint64_t count, fmt::format_string<std::string> text) {
    if (count != 0) problems.push_back(fmt::format(text, Counted(count, "dispatch", "dispatches")));
  };
  if (!tally.error.empty()) problems.push_back("could not go on counting: " + tally.error);
  add(tally.cut_short, "had the counts of {} stopped before the kernel ended; count for longer");
  add(tally.not_alone,
      "has counts of {} that include another kernel, which could be held back no longer; if they "
      "do not wait for each other, raise --pmc-serialize-timeout");
  add(tally.given_up,
      "ran {} uncounted, which could be held back no longer; if kernels do not wait for each "
      "other, raise --pmc-serialize-timeout");
  add(tally.refused,
      "ran {} uncounted while another process had the GPU's counters, and that one's counts may "
      "include them; give each process a GPU of its own");
  add(tally.lost, "never delivered the counts of {}; it must be alive and running when one ends");
  return problems;
}

}  // namespace

uint64_t DispatchCounting::Poll(SourceContext& session, const CpuBudget& budget) {
  const uint64_t due_ns = AgentLeaseSource::Poll(session, budget);
  return std::min(due_ns, output_->Poll(session));
}

Source::Usage DispatchCounting::usage() const {
  Usage all = AgentLeaseSource::usage();
  all.memory_bytes += output_->bytes();
  return all;
}

bool DispatchCounting::HasRoom(const SourceContext& session) const {
  return output_->bytes() < kMaxHeldBytes &&
         !session.recording.store.BufferOf(ROCPROFD_KIND_DISPATCH_COUNTS).IsAheadOfDisk();
}

void DispatchCounting::OnChunk(Recording& recording, const abi::LeaseMemory::Chunk& chunk) {
  const rocprofd_shader_data_t& result = chunk.record;
  const abi::DispatchTurn& turn = chunk.turn;
  output_->Add(recording,
               {.record = {.kind = ROCPROFD_KIND_DISPATCH_COUNTS,
                           .status = result.record.status,
                           .start_ns = result.record.start_ns,
                           .end_ns = result.record.end_ns},
                .dispatch_id = result.dispatch_id,
                .gpu_id = result.gpu_id,
                .kernel_id = result.kernel_id,
                .group = turn.group,
                .workgroup_x = turn.workgroup[0],
                .workgroup_y = turn.workgroup[1],
                .workgroup_z = turn.workgroup[2],
                .grid_x = turn.grid[0],
                .grid_y = turn.grid[1],
                .grid_z = turn.grid[2]},
               abi::DataOf(result.record), clock_.NowNs());
}

void DispatchCounting::StopSession(SourceContext& session, End end, uint64_t results) const {
  switch (end) {
    case End::kHasAll:
      return session.stop(v1::STOP_REASON_COUNTING_ENDED,
                          "it has counted " + Counted(results, "dispatch", "dispatches"));
    case End::kExpired:
      return StopForExpiredLease(session, options_);
    case End::kFailed:
      return StopForFailedCounting(session);
  }
}

void DispatchCounting::Describe(v1::Session& session, std::vector<std::string>& problems) const {
  output_->Describe(*session.mutable_counting());
  const size_t earlier_problems = problems.size();
  std::ranges::copy(session.counting().problems(), std::back_inserter(problems));
  const bool is_empty =
      DescribeProcesses(session, [&](const LeaseTally& tally, v1::ProcessAccount& process) {
        v1::DispatchCountingAccount& account = *process.mutable_counting();
        account.set_counted(tally.results);
        account.set_lost(tally.lost);
        account.set_given_up(tally.given_up);
        account.set_refused(tally.refused);
        account.set_cut_short(tally.cut_short);
        account.set_not_alone(tally.not_alone);
        account.set_error(tally.error);
        for (const std::string& problem : ExplainCounting(tally))
          problems.push_back(fmt::format("{} {}.", Who(process.process()), problem));
      });
  if (!is_empty || problems.size() != earlier_problems) return;
  problems.emplace_back(
      "Nothing was counted, since no chosen dispatch ran on a leased GPU; check the kernel filters "
      "and --gpu, or count for longer.");
}

}  // namespace rocprofd::daemon
