// Starts one session on several hosts at one moment.
#pragma once

#include "client/merge/participants.h"

namespace rocprofd::merge {

// Calls Connection::StartSession(). A remote session with a duration is made to outlast a broken
// link, since that may come back.
absl::StatusOr<v1::Session> StartOn(client::Connection& daemon, v1::StartSessionRequest request);

// The request's id becomes the session's. `may_repeat` says that it may have been used before.
// Returns once the hosts record, unless the config puts that off.
absl::Status StartTogether(Participants& hosts, const v1::StartSessionRequest& request,
                           bool may_repeat);

}  // namespace rocprofd::merge
