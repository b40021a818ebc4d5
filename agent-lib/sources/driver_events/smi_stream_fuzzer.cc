// The driver's lines, in any pieces. Each part of the input is one read, or an order to the stream.

#include <string>
#include <vector>

#include "agent-lib/sources/driver_events/smi_stream.h"
#include "base/fuzzing.h"

namespace rocprofd::fuzzing {
namespace {

constexpr uint32_t kGpuId = 0xd3a0;
constexpr uint64_t kNowNs = 5000;

// The bytes of all the records, with the reads joined or not.
std::string RecordsOf(const std::vector<std::string_view>& parts, bool bytewise) {
  std::string records;
  agent::SmiStream stream(kGpuId, [&](const rocprofd_driver_event_t& event, std::string_view data) {
    const rocprofd_record_t& record = event.record;
    Check(record.kind == ROCPROFD_KIND_DRIVER_EVENT && record.size == sizeof event);
    Check(record.operation >= ROCPROFD_DRIVER_QUEUE_EVICTION &&
          record.operation <= ROCPROFD_DRIVER_RESET);
    Check(record.start_ns != 0 && record.start_ns <= record.end_ns);
    Check(record.data_size == data.size() && data.size() <= agent::SmiStream::kMaxLineBytes);
    Check(event.cause <= ROCPROFD_CAUSE_CPU_UNMAP);
    Check(event.gpu_id == kGpuId || record.operation == ROCPROFD_DRIVER_PAGE_MIGRATION);
    records += BytesOf(event);
    records += data;
  });
  for (const std::string_view part : parts) {
    if (part == "cut") {
      stream.Cut(kNowNs);
    } else if (part == "forget") {
      stream.ForgetPaging();
    } else if (!bytewise) {
      stream.Feed(part, kNowNs);
    } else {
      for (const char& byte : part) stream.Feed({&byte, 1}, kNowNs);
    }
  }
  stream.GiveUp();
  return records;
}

}  // namespace

std::vector<std::string> Seeds() {
  using namespace std::string_literals;
  return {Joined({"9 1000 -41 d3a0 1\n9 1100 -41 d3a0 2\na 1200 -41 d3a0 R\n", "cut",
                  "a 6000 -41 d3a0\na 7000 -41 d3a0 \0\n"s}),
          Joined({"7 1000 -41 @7f00(d3a0) W\n5 1001 -41 @7f00(200) 0->d3a0 0:d3a0 1\n",
                  "6 1500 -41 @7f00(200) 0->d3a0 1 -12\n8 1501 -41 @7f", "00(d3a0) M\n", "forget"}),
          Joined({"2 4:1b\n3 1 HWS hang\n4 1\nb 1000 -41 @7f00(10) d3a0 2\n1 29:python\n"})};
}

void Run(std::string_view input) {
  const std::vector<std::string_view> parts = Parts(input);
  Check(RecordsOf(parts, /*bytewise=*/false) == RecordsOf(parts, /*bytewise=*/true));
}

}  // namespace rocprofd::fuzzing
