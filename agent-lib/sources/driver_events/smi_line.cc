#include "agent-lib/sources/driver_events/smi_line.h"

#include <charconv>
#include <span>

namespace rocprofd::agent {
namespace {

using Edge = SmiLine::Edge;

constexpr uint64_t kDriverPageBytes = 4096;

// The following tables are indexed by the driver's trigger numbers.
constexpr rocprofd_driver_cause_t kMigrationCauses[] = {
    ROCPROFD_CAUSE_PREFETCH, ROCPROFD_CAUSE_GPU_PAGE_FAULT, ROCPROFD_CAUSE_CPU_PAGE_FAULT,
    ROCPROFD_CAUSE_TTM};
constexpr rocprofd_driver_cause_t kEvictionCauses[] = {
    ROCPROFD_CAUSE_SVM,     ROCPROFD_CAUSE_USERPTR,         ROCPROFD_CAUSE_TTM,
    ROCPROFD_CAUSE_SUSPEND, ROCPROFD_CAUSE_CRIU_CHECKPOINT, ROCPROFD_CAUSE_CRIU_RESTORE};
constexpr rocprofd_driver_cause_t kUnmapCauses[] = {
    ROCPROFD_CAUSE_MMU_NOTIFIER, ROCPROFD_CAUSE_MIGRATION, ROCPROFD_CAUSE_CPU_UNMAP};

// Takes fields from the front of a line. Once one is missing, the line has failed.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  bool ok() const { return ok_; }
  std::string_view rest() const { return rest_; }

  bool Skip(std::string_view literal) {
    if (!rest_.starts_with(literal)) return false;
    rest_.remove_prefix(literal.size());
    return true;
  }
  // Each of the following methods takes a number that follows `prefix`.
  template <typename Number = uint32_t>
  Number Hex(std::string_view prefix) {
    return Take<Number>(prefix, 16);
  }
  template <typename Number = int32_t>
  Number Decimal(std::string_view prefix) {
    return Take<Number>(prefix, 10);
  }
  uint64_t Pages(std::string_view prefix) { return Hex<uint64_t>(prefix) * kDriverPageBytes; }
  rocprofd_driver_cause_t Cause(std::string_view prefix,
                                std::span<const rocprofd_driver_cause_t> causes) {
    const auto trigger = static_cast<uint32_t>(Decimal(prefix));
    return trigger < causes.size() ? causes[trigger] : ROCPROFD_CAUSE_UNKNOWN;
  }

 private:
  template <typename Number>
  Number Take(std::string_view prefix, int base) {
    Number number = 0;
    ok_ &= Skip(prefix);
    const auto [end, error] =
        std::from_chars(rest_.data(), rest_.data() + rest_.size(), number, base);
    ok_ &= error == std::errc();
    rest_.remove_prefix(end - rest_.data());
    return number;
  }

  std::string_view rest_;
  bool ok_ = true;
};

// The driver sends a process only its own events, so the pid, which is the host's, is not compared.
void ScanTimeAndPid(Scanner& scanner, rocprofd_record_t& record) {
  record.start_ns = record.end_ns = scanner.Decimal<uint64_t>(" ");
  scanner.Decimal(" -");
}

void ScanMigration(Scanner& scanner, bool begins, rocprofd_driver_event_t& event) {
  event.address = scanner.Pages(" @");
  event.bytes = scanner.Pages("(");
  event.source_gpu_id = scanner.Hex(") ");
  event.gpu_id = scanner.Hex("->");
  if (begins) {  // Where it was to be prefetched to, and where it prefers to be.
    scanner.Hex(" ");
    scanner.Hex(":");
  }
  event.cause = scanner.Cause(" ", kMigrationCauses);
  if (Scanner more = scanner; !begins && more.Decimal(" ") != 0 && more.ok())
    event.flags |= ROCPROFD_DRIVER_FAILED;
}

}  // namespace

std::optional<SmiLine> ParseSmiLine(std::string_view text) {
  Scanner scanner(text);
  SmiLine line;
  rocprofd_driver_event_t& event = line.event;
  auto is = [&](rocprofd_driver_operation_t operation, Edge edge) {
    event.record = {.size = sizeof event,
                    .kind = ROCPROFD_KIND_DRIVER_EVENT,
                    .operation = static_cast<uint16_t>(operation)};
    line.edge = edge;
    if (operation != ROCPROFD_DRIVER_THROTTLE && operation != ROCPROFD_DRIVER_RESET)
      ScanTimeAndPid(scanner, event.record);
  };
  switch (const auto id = static_cast<SmiId>(scanner.Hex("")); id) {
    case SmiId::kThrottle:
      is(ROCPROFD_DRIVER_THROTTLE, Edge::kWhole);
      event.throttle_mask = scanner.Hex<uint64_t>(" ");
      event.count = scanner.Hex<uint64_t>(":");
      break;
    case SmiId::kResetBegins:
    case SmiId::kResetEnds:
      is(ROCPROFD_DRIVER_RESET, id == SmiId::kResetBegins ? Edge::kBegins : Edge::kEnds);
      event.count = scanner.Hex<uint64_t>(" ");
      if (scanner.Skip(" ")) line.reset_cause = scanner.rest();
      break;
    case SmiId::kMigrationBegins:
    case SmiId::kMigrationEnds:
      is(ROCPROFD_DRIVER_PAGE_MIGRATION,
         id == SmiId::kMigrationBegins ? Edge::kBegins : Edge::kEnds);
      ScanMigration(scanner, id == SmiId::kMigrationBegins, event);
      break;
    case SmiId::kPageFaultBegins:
    case SmiId::kPageFaultEnds:
      is(ROCPROFD_DRIVER_PAGE_FAULT, id == SmiId::kPageFaultBegins ? Edge::kBegins : Edge::kEnds);
      event.address = scanner.Pages(" @");
      event.gpu_id = scanner.Hex("(");
      if (scanner.Skip(") W")) event.flags |= ROCPROFD_DRIVER_WRITE;
      if (scanner.Skip(") M")) event.flags |= ROCPROFD_DRIVER_MIGRATED;
      break;
    case SmiId::kEviction:
      is(ROCPROFD_DRIVER_QUEUE_EVICTION, Edge::kBegins);
      event.gpu_id = scanner.Hex(" ");
      event.cause = scanner.Cause(" ", kEvictionCauses);
      break;
    case SmiId::kRestore:
      is(ROCPROFD_DRIVER_QUEUE_EVICTION, Edge::kEnds);
      event.gpu_id = scanner.Hex(" ");
      if (scanner.Skip(" R")) line.edge = Edge::kNoNews;  // It failed, and will be tried again.
      break;
    case SmiId::kUnmap:
      is(ROCPROFD_DRIVER_UNMAP, Edge::kWhole);
      event.address = scanner.Pages(" @");
      event.bytes = scanner.Pages("(");
      event.gpu_id = scanner.Hex(") ");
      event.cause = scanner.Cause(" ", kUnmapCauses);
      break;
    default:
      return std::nullopt;
  }
  return scanner.ok() ? std::optional(line) : std::nullopt;
}

}  // namespace rocprofd::agent
