// AMD's aqlprofile, kept from harming the program. It was written for a profiler that owns its
// process: it answers an error by printing and aborting, lists the runtime's agents only once, and
// has static destructors. So each start of the runtime gets a private copy, in which all of that is
// redirected. LeasedGpus owns it, and the threads of leases take turns with it.
#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include "agent-lib/sources/lease/aqlprofile_api.h"
#include "agent-lib/sources/lease/private_library.h"
#include "rocprofd/abi/gpu_lease.h"

namespace rocprofd::agent {

class AqlprofileLibrary {
 public:
  using Purpose = abi::LeaseOffer::Purpose;

  // aqlprofile is looked for at the first call, and first beside `runtime_library`. Only the
  // functions for `purpose` may be called.
  AqlprofileLibrary(std::string runtime_library, Purpose purpose)
      : runtime_library_(std::move(runtime_library)), purpose_(purpose) {}

  // Throws std::runtime_error if the library cannot be loaded, or tries to end the process in this
  // call or did in an earlier one. In that case `call` is left by longjmp, so it must own nothing.
  hsa_status_t Call(const std::function<hsa_status_t(const aqlprofile::Api&)>& call);

 private:
  void Load();
  void Contain(const std::function<void()>& work);

  const std::string runtime_library_;
  const Purpose purpose_;
  std::mutex mutex_;
  std::optional<PrivateLibrary> library_;
  aqlprofile::Api api_{};
  std::string why_broken_;
  // Holds a std::ostream of the library's own C++ runtime, which discards what it is given.
  alignas(std::max_align_t) char silent_stream_[512] = {};
};

}  // namespace rocprofd::agent
