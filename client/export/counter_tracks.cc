#include "client/export/counter_tracks.h"

#include <map>

#include "client/analysis/counter_means.h"

namespace rocprofd::exporters {

absl::Status ForEachCounterPoint(analysis::CaptureView& view, VisitTrackPoint visit,
                                 absl::FunctionRef<absl::Status()> commit) {
  using analysis::CountedPass;
  ASSIGN_OR_RETURN(analysis::CountReader reader, analysis::CountReader::Open(view));
  auto gpu_of = [&](const CountedPass& pass) -> const v1::Gpu& {
    return view.GpuOf(view.no_process(), pass.head.gpu_id);
  };
  auto name_of = [](const CountedPass& pass, uint32_t definition) {
    return pass.evaluator->DefinitionAt(definition).name();
  };
  for (const analysis::Process& process : view.processes()) {
    RETURN_IF_ERROR(reader.ForEachDispatch(process, [&](const CountedPass& pass) {
      pass.ForEachValue([&](uint32_t definition, double value) {
        visit(gpu_of(pass), name_of(pass, definition), pass.Span().first_ns, value);
        visit(gpu_of(pass), name_of(pass, definition), pass.Span().last_ns, 0);
      });
      return commit();
    }));
  }
  std::map<std::pair<uint32_t, const counters::Evaluator*>, analysis::CounterRates> rates;
  return reader.ForEachInterval([&](const CountedPass& pass) {
    rates[{pass.head.gpu_id, pass.evaluator}].Add(pass, [&](uint32_t definition, double value) {
      visit(gpu_of(pass),
            name_of(pass, definition) + (pass.evaluator->IsTotal(definition) ? "/s" : "") +
                (pass.evaluator->MixesPasses(definition) ? " (mixes passes)" : ""),
            pass.Span().first_ns, value);
    });
    return commit();
  });
}

}  // namespace rocprofd::exporters
