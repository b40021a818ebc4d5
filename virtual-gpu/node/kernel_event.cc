#include "virtual-gpu/node/kernel_event.h"

#include <algorithm>
#include <string>

namespace rocprofd::vgpu {
namespace {

using Type = KernelEvent::Type;

struct Spelling {
  std::string_view name;
  Type type;
  bool takes_time = false;
};
constexpr Spelling kSpellings[] = {{"scratch", Type::kScratch},
                                   {"access", Type::kAccess},
                                   {"illegal-instruction", Type::kIllegalInstruction},
                                   {"aperture-violation", Type::kApertureViolation},
                                   {"trap", Type::kTrap},
                                   {"evict", Type::kEvict, true},
                                   {"page-fault", Type::kPageFault, true},
                                   {"page-storm", Type::kPageStorm},
                                   {"unmap", Type::kUnmap},
                                   {"throttle", Type::kThrottle},
                                   {"reset", Type::kReset}};

[[noreturn]] void RejectEvent(std::string_view text) {
  std::string reason = "is not REGEX=EVENT, with one of";
  for (const Spelling& spelling : kSpellings) {
    reason += " " + std::string(spelling.name) + (spelling.takes_time ? ":TIME" : "");
  }
  RejectValue(text, reason);
}

}  // namespace

KernelEventRule KernelEventRule::Parse(std::string_view text) {
  const size_t equals = text.rfind('=');
  if (equals == std::string_view::npos) RejectEvent(text);
  const size_t colon = text.find(':', equals);
  const std::string name = Lowercase(text.substr(equals + 1, colon - equals - 1));
  const Spelling* spelling = std::ranges::find(kSpellings, name, &Spelling::name);
  if (spelling == std::end(kSpellings) || spelling->takes_time != (colon != std::string::npos)) {
    RejectEvent(text);
  }
  const KernelTime time =
      spelling->takes_time ? KernelTime::Parse(text.substr(colon + 1)) : KernelTime();
  if (time.kind != KernelTime::Kind::kFixed) RejectEvent(text);
  return {NamePattern(text.substr(0, equals)), {spelling->type, time.fixed_ns}};
}

}  // namespace rocprofd::vgpu
