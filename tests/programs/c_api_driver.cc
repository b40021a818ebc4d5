// Calls the C API as its standard input says: a JSON object on each line, answered by another.
//
//   {"call": "session_start", "session": 0}  ->  {"status": 0}
//
// A call is a function of rocprofd.h without its prefix, or one of the last few in Driver::Call().
// Handles are numbered from 0, and options have the names of their fields.

#include <deque>
#include <iostream>

#include "tests/programs/c_api_sink.h"

namespace rocprofd::test {
namespace {

// Room for a newer caller's fields, or for rubbish beyond an older caller's.
template <typename Struct>
struct Extended {
  Struct known;
  uint64_t extension;
};

const char* TextOf(const Json& request, const char* key) {
  return request.contains(key) ? request[key].get_ref<const std::string&>().c_str() : nullptr;
}

std::vector<const char*> TextsOf(const Json& request, const char* key) {
  std::vector<const char*> texts;
  if (!request.contains(key)) return texts;
  for (const Json& text : request[key]) texts.push_back(text.get_ref<const std::string&>().c_str());
  return texts;
}

uint64_t NumberOf(const Json& request, const char* key, uint64_t otherwise = 0) {
  return request.value(key, otherwise);
}

Json Describe(const rocprofd_completeness_t& account) {
  return {{"ended", account.ended != 0},
          {"complete", account.complete != 0},
          {"produced", account.produced},
          {"delivered", account.delivered},
          {"dropped", account.dropped},
          {"evicted", account.evicted},
          {"problems", account.problems ? Json(account.problems) : Json()},
          {"empty_reason", account.empty_reason ? Json(account.empty_reason) : Json()},
          {"deaths", account.deaths ? Json(account.deaths) : Json()},
          {"gpu_faults", account.gpu_faults ? Json(account.gpu_faults) : Json()}};
}

class Driver {
 public:
  Json Answer(const Json& request) {
    Json answer;
    const rocprofd_status_t status = Call(request["call"], request, answer);
    answer["status"] = status;
    if (status != ROCPROFD_OK) answer["error"] = rocprofd_last_error();
    return answer;
  }

 private:
  struct Buffer {
    rocprofd_buffer_t* handle = nullptr;
    Sink sink;
  };

  rocprofd_status_t Call(const std::string& call, const Json& request, Json& answer) {
    if (call == "connect") return rocprofd_connect(TextOf(request, "host"), &connection_);
    if (call == "session_create") return CreateSession(request, answer);
    if (call == "capture_read") return ReadCapture(request, answer);
    if (call == "disconnect") {
      rocprofd_disconnect(connection_);
      return ROCPROFD_OK;
    }
    if (request.contains("session")) {
      rocprofd_session_t* session = sessions_.at(request["session"]);
      answer["id"] = rocprofd_session_id(session);
      if (call == "session_id") return ROCPROFD_OK;
      if (call == "session_start") return rocprofd_session_start(session);
      if (call == "session_stop") return rocprofd_session_stop(session);
      if (call == "session_wait") return rocprofd_session_wait(session);
      if (call == "session_destroy") return rocprofd_session_destroy(session);
      if (call == "session_get_completeness") return GetCompleteness(session, request, answer);
      if (call == "buffer_create") return CreateBuffer(session, request, answer);
    }
    Buffer& buffer = buffers_.at(request.at("buffer"));
    if (call == "buffer_flush") return rocprofd_buffer_flush(buffer.handle);
    if (call == "buffer_destroy") return rocprofd_buffer_destroy(buffer.handle);

    if (call == "batches") {  // All that the callback has had.
      answer["batches"] = buffer.sink.batches();
    } else if (call == "hold") {  // Keeps the callback from returning, or lets it.
      buffer.sink.Hold(request["held"]);
    } else if (call == "nest") {  // Has the callback make these calls, and note their answers.
      buffer.sink.SetAction([this, requests = request["requests"]] {
        Json answers;
        for (const Json& nested : requests) answers.push_back(Answer(nested));
        return answers;
      });
    } else {
      throw std::invalid_argument("there is no call " + call);
    }
    return ROCPROFD_OK;
  }

  rocprofd_status_t CreateSession(const Json& request, Json& answer) {
    const auto pids = request.value("pids", std::vector<uint32_t>());
    const auto bounds = request.value("kernel_ranges", std::vector<uint64_t>());
    const auto gpus = TextsOf(request, "gpus");
    const auto operations = TextsOf(request, "operations");
    const Extended<rocprofd_session_options_t> options{
        {.size = NumberOf(request, "size", sizeof options),
         .pids = pids.data(),
         .pid_count = pids.size(),
         .gpus = gpus.data(),
         .gpu_count = gpus.size(),
         .name_regex = TextOf(request, "name_regex"),
         .kinds = NumberOf(request, "kinds"),
         .operations = operations.data(),
         .operation_count = operations.size(),
         .flags = NumberOf(request, "flags"),
         .kernel_include_regex = TextOf(request, "kernel_include_regex"),
         .kernel_exclude_regex = TextOf(request, "kernel_exclude_regex"),
         .kernel_ranges = bounds.data(),
         .kernel_range_count = bounds.size() / 2,
         .delay_ns = NumberOf(request, "delay_ns"),
         .duration_ns = NumberOf(request, "duration_ns"),
         .request_id = TextOf(request, "request_id")},
        NumberOf(request, "extension")};
    answer["session"] = sessions_.size();
    return rocprofd_session_create(connection_, &options.known, &sessions_.emplace_back());
  }

  rocprofd_status_t CreateBuffer(rocprofd_session_t* session, const Json& request, Json& answer) {
    answer["buffer"] = buffers_.size();
    Buffer& buffer = buffers_.emplace_back();
    buffer.sink.set_counts_only(request.value("counts_only", false));
    const rocprofd_buffer_options_t options{.size = NumberOf(request, "size", sizeof options),
                                            .kinds = NumberOf(request, "kinds"),
                                            .capacity_bytes = NumberOf(request, "capacity_bytes"),
                                            .watermark_bytes = NumberOf(request, "watermark_bytes"),
                                            .policy = request.value("policy", 0U),
                                            .callback = Sink::Take,
                                            .user_data = &buffer.sink};
    return rocprofd_buffer_create(session, &options, &buffer.handle);
  }

  static rocprofd_status_t GetCompleteness(rocprofd_session_t* session, const Json& request,
                                           Json& answer) {
    rocprofd_completeness_t account{.size = NumberOf(request, "size", sizeof account)};
    const rocprofd_status_t status = rocprofd_session_get_completeness(session, &account);
    answer["completeness"] = Describe(account);
    return status;
  }

  static rocprofd_status_t ReadCapture(const Json& request, Json& answer) {
    Sink sink;
    rocprofd_completeness_t account{.size = sizeof account};
    const rocprofd_status_t status = rocprofd_capture_read(
        TextOf(request, "path"), NumberOf(request, "kinds"), Sink::Take, &sink, &account);
    answer = {{"batches", sink.batches()}, {"completeness", Describe(account)}};
    return status;
  }

  rocprofd_connection_t* connection_ = nullptr;
  std::deque<rocprofd_session_t*> sessions_;
  std::deque<Buffer> buffers_;
};

}  // namespace
}  // namespace rocprofd::test

int main() {  // NOLINT(bugprone-exception-escape): a malformed request should abort.
  // Never freed, since a test may leave callbacks running.
  static auto* driver = new rocprofd::test::Driver;
  for (std::string line; std::getline(std::cin, line);) {
    std::cout << driver->Answer(rocprofd::test::Json::parse(line)) << '\n' << std::flush;
  }
}
