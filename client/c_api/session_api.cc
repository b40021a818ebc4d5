// The functions of rocprofd.h that talk to a daemon.

#include <cstdlib>

#include "client/c_api/boundary.h"
#include "client/c_api/completeness.h"
#include "client/c_api/options.h"
#include "client/c_api/session.h"

using rocprofd::c_api::Enter;
using rocprofd::c_api::EnterToWait;
using rocprofd::c_api::ReadStruct;
using rocprofd::client::Connection;

// A daemon that has answered. Each session opens a channel of its own to it.
struct rocprofd_connection {
  std::string host;
};

rocprofd_status_t rocprofd_connect(const char* host, rocprofd_connection_t** connection) {
  return Enter(__func__, [&] {
    REQUIRE_NOT_NULL(connection);
    *connection = nullptr;
    if (host == nullptr) host = std::getenv("ROCPROFD_HOST");
    if (host == nullptr) host = "";
    RETURN_IF_ERROR(Connection::Open(host).status());
    *connection = new rocprofd_connection{host};
    return absl::OkStatus();
  });
}

void rocprofd_disconnect(rocprofd_connection_t* connection) { delete connection; }

rocprofd_status_t rocprofd_session_create(rocprofd_connection_t* connection,
                                          const rocprofd_session_options_t* options,
                                          rocprofd_session_t** session) {
  return Enter(__func__, [&] {
    REQUIRE_NOT_NULL(session);
    *session = nullptr;
    REQUIRE_NOT_NULL(connection);
    ASSIGN_OR_RETURN(const rocprofd_session_options_t known, ReadStruct(options));
    ASSIGN_OR_RETURN(auto request, rocprofd::c_api::ToRequest(known));
    ASSIGN_OR_RETURN(auto channel, Connection::Open(connection->host));
    *session = new rocprofd_session(std::move(channel), std::move(request));
    return absl::OkStatus();
  });
}

rocprofd_status_t rocprofd_session_add_thread_trace(
    rocprofd_session_t* session, const rocprofd_thread_trace_options_t* options) {
  return Enter(__func__, [&] {
    REQUIRE_NOT_NULL(session);
    REQUIRE_NOT_NULL(options);
    ASSIGN_OR_RETURN(const rocprofd_thread_trace_options_t known, ReadStruct(options));
    return session->AddThreadTrace(known);
  });
}

rocprofd_status_t rocprofd_session_add_counters(rocprofd_session_t* session,
                                                const rocprofd_counter_options_t* options) {
  return Enter(__func__, [&] {
    REQUIRE_NOT_NULL(session);
    REQUIRE_NOT_NULL(options);
    ASSIGN_OR_RETURN(const rocprofd_counter_options_t known, ReadStruct(options));
    return session->AddCounters(known);
  });
}

rocprofd_status_t rocprofd_session_start(rocprofd_session_t* session) {
  return Enter(__func__, [&] {
    REQUIRE_NOT_NULL(session);
    return session->Start();
  });
}

rocprofd_status_t rocprofd_session_stop(rocprofd_session_t* session) {
  return EnterToWait(__func__, [&] {
    REQUIRE_NOT_NULL(session);
    return session->Stop();
  });
}

rocprofd_status_t rocprofd_session_wait(rocprofd_session_t* session) {
  return EnterToWait(__func__, [&] {
    REQUIRE_NOT_NULL(session);
    return session->Wait();
  });
}

const char* rocprofd_session_id(const rocprofd_session_t* session) {
  return session != nullptr ? session->id().c_str() : "";
}

rocprofd_status_t rocprofd_session_get_completeness(rocprofd_session_t* session,
                                                    rocprofd_completeness_t* completeness) {
  return Enter(__func__, [&] {
    REQUIRE_NOT_NULL(session);
    REQUIRE_NOT_NULL(completeness);
    ASSIGN_OR_RETURN(const auto described, session->Describe());
    return rocprofd::c_api::WriteCompleteness(described, completeness);
  });
}

rocprofd_status_t rocprofd_session_destroy(rocprofd_session_t* session) {
  if (session == nullptr) return ROCPROFD_OK;
  return EnterToWait(__func__,
                     [&] { return std::unique_ptr<rocprofd_session>(session)->Delete(); });
}

rocprofd_status_t rocprofd_buffer_create(rocprofd_session_t* session,
                                         const rocprofd_buffer_options_t* options,
                                         rocprofd_buffer_t** buffer) {
  return Enter(__func__, [&] {
    if (buffer != nullptr) *buffer = nullptr;
    REQUIRE_NOT_NULL(session);
    REQUIRE_NOT_NULL(options);
    ASSIGN_OR_RETURN(const rocprofd_buffer_options_t known, ReadStruct(options));
    ASSIGN_OR_RETURN(rocprofd_buffer* const added, session->AddBuffer(known));
    if (buffer != nullptr) *buffer = added;
    return absl::OkStatus();
  });
}

rocprofd_status_t rocprofd_buffer_flush(rocprofd_buffer_t* buffer) {
  return EnterToWait(__func__, [&] {
    REQUIRE_NOT_NULL(buffer);
    return buffer->Flush();
  });
}

rocprofd_status_t rocprofd_buffer_destroy(rocprofd_buffer_t* buffer) {
  if (buffer == nullptr) return ROCPROFD_OK;
  return EnterToWait(__func__, [&] { return buffer->Destroy(); });
}
