// Prints sessions for `session list` and `session show`.
#pragma once

#include "rocprofd/v1/session.pb.h"

namespace rocprofd::cli {

void PrintSessionTable(const google::protobuf::RepeatedPtrField<v1::Session>& sessions);
void PrintSession(const v1::Session& session);

// Says on standard error which method the daemon chose, if the session samples.
void SaySamplingMethod(const v1::Session& session);

}  // namespace rocprofd::cli
