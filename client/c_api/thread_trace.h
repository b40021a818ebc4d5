// A session's thread trace: its settings, and the buffer that feeds the shader-data callback. Its
// Session owns it, and the callback runs on that buffer's thread.
#pragma once

#include "base/status.h"
#include "rocprofd/rocprofd.h"
#include "rocprofd/v1/session.pb.h"

namespace rocprofd::c_api {

class ThreadTrace {
 public:
  static absl::StatusOr<ThreadTrace> From(const rocprofd_thread_trace_options_t& options);

  // Returns the options of the buffer for shader data. They point to this object, which must not
  // move afterwards.
  rocprofd_buffer_options_t BufferOptions();
  // Adds the settings to `config`, which must have all its buffers by then.
  void AddTo(v1::SessionConfig& config) const;

 private:
  static void OnBatch(const rocprofd_batch_t* batch, void* self);

  v1::ThreadTrace settings_;
  bool waits_for_lease_ = false;
  rocprofd_shader_data_callback_t callback_ = nullptr;
  void* user_data_ = nullptr;
};

}  // namespace rocprofd::c_api
