#include "daemon/api/record_messages.h"

#include "base/text.h"
#include "capture/arguments.h"
#include "capture/schema.h"

namespace rocprofd::daemon {
namespace {

using google::protobuf::FieldDescriptor;

constexpr int kDetailsFieldBase = 100;

void SetDetails(const rocprofd_record_t& record, v1::Record& message) {
  const FieldDescriptor* choice =
      v1::Record::descriptor()->FindFieldByNumber(kDetailsFieldBase + record.kind);
  if (choice == nullptr) return;
  google::protobuf::Message* details =
      v1::Record::GetReflection()->MutableMessage(&message, choice);
  for (const capture::Field& field : capture::FindSchema(record.kind)->fields) {
    const FieldDescriptor* target = details->GetDescriptor()->FindFieldByName(field.name);
    if (target == nullptr) continue;
    if (field.type == capture::FieldType::kReal) {
      details->GetReflection()->SetDouble(details, target, field.ReadReal(record));
    } else if (target->cpp_type() == FieldDescriptor::CPPTYPE_UINT64) {
      details->GetReflection()->SetUInt64(details, target, field.Read(record));
    } else {
      details->GetReflection()->SetUInt32(details, target, field.Read(record));
    }
  }
}

}  // namespace

void ToMessage(const rocprofd_record_t& record, const capture::ProcessCatalog& catalog,
               v1::Record& message) {
  message.set_kind(static_cast<v1::Kind>(record.kind));
  message.set_pid(catalog.process().pid());
  message.set_name(ValidUtf8(catalog.NameOf(record)));
  message.set_thread_id(record.thread_id);
  message.set_operation(record.operation);
  message.set_status(record.status);
  message.set_start_ns(record.start_ns);
  message.set_end_ns(record.end_ns);
  message.set_correlation_id(record.correlation_id);
  for (const capture::Argument& argument : capture::ArgumentsOf(record)) {
    v1::Argument& added = *message.add_arguments();
    added.set_name(std::string(argument.name));
    added.set_type(std::string(argument.type));
    added.set_value(argument.value);
  }
  SetDetails(record, message);
  if (record.kind == ROCPROFD_KIND_SHADER_DATA) {
    message.mutable_shader_data()->set_data(std::string(abi::DataOf(record)));
  } else if (message.has_dispatch_counts() || message.has_device_counts()) {
    const auto& counts = abi::As<rocprofd_counts_t>(record);
    const uint64_t* values = rocprofd_counts_values(&counts);
    (message.has_device_counts() ? message.mutable_device_counts()
                                 : message.mutable_dispatch_counts())
        ->mutable_values()
        ->Assign(values, values + rocprofd_counts_size(&counts));
  }
}

}  // namespace rocprofd::daemon
