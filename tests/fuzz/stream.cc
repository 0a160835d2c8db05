#include <absl/synchronization/notification.h>
#include <fuzzer/FuzzedDataProvider.h>

#include <array>
#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "engine/core/parallel.h"
#include "proto/fields.h"
#include "server/rpc/session.h"

namespace gibbs {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// Turns the fuzzer's bytes into a job that is often valid, so that solvers run too.
class JobMaker {
 public:
  explicit JobMaker(FuzzedDataProvider& bytes) : bytes_(bytes) {}

  v1::Job Make() {
    v1::Job job;
    const auto* kinds = v1::Job::descriptor()->FindOneofByName("kind");
    const FieldDescriptor* kind = kinds->field(Below(kinds->field_count()));
    shape_ = {1 + Below(20), 1 + Below(20), 1 + Below(3)};
    Fill(*v1::Job::GetReflection()->MutableMessage(&job, kind));
    Fill(*job.mutable_options());
    job.mutable_options()->set_time_budget(0.02);
    for (int count = Below(3); count > 0; --count) Fill(*job.add_outputs());
    return job;
  }

 private:
  int Below(int limit) { return bytes_.ConsumeIntegralInRange(0, limit - 1); }

  void FillImage(v1::Image& image) {
    if (Below(16) == 15) return image.set_data(bytes_.ConsumeRandomLengthString(200));
    v1::ArrayLayout& layout = *image.mutable_layout();
    size_t count = 1;
    const bool usual = Below(4) < 3;
    for (int axis = 0, rank = usual ? 2 + Below(2) : 1 + Below(4); axis < rank; ++axis) {
      layout.add_shape(usual ? shape_.at(axis) : 1 + Below(4));
      count *= layout.shape(axis);
    }
    const bool floats = Below(4) == 3;
    layout.set_type(floats ? v1::SAMPLE_TYPE_FLOAT32 : v1::SAMPLE_TYPE_UINT8);
    const std::string pattern = bytes_.ConsumeBytesAsString(1 + Below(13)) + '\x01';
    for (size_t at = 0; at < count * (floats ? 4 : 1); ++at)
      *image.mutable_data() += pattern[at % pattern.size()];
  }

  void Fill(Message& message) {
    if (auto* image = dynamic_cast<v1::Image*>(&message)) return FillImage(*image);
    const google::protobuf::Reflection& set = *message.GetReflection();
    for (int index = 0; index < message.GetDescriptor()->field_count(); ++index) {
      const FieldDescriptor* field = message.GetDescriptor()->field(index);
      // A spec's first field is its main input.
      if ((index > 0 || field->message_type() == nullptr) && Below(8) != 7) continue;
      constexpr double kInfinity = std::numeric_limits<double>::infinity();
      const double real = bytes_.PickValueInArray(
          {1.0, 0.5, 3.0, 20.0, 0.0, -1.0, 1e-30, 1e29, 1e300, kInfinity, std::nan("")});
      const int whole =
          bytes_.PickValueInArray({2, 1, 3, 4, 8, 0, -1, 16, 300, INT32_MAX, INT32_MIN});
      if (field->message_type() != nullptr && field->is_repeated()) {
        for (int count = 1 + Below(3); count > 0; --count) Fill(*set.AddMessage(&message, field));
      } else if (field->message_type() != nullptr) {
        Fill(*set.MutableMessage(&message, field));
      } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_DOUBLE) {
        field->is_repeated() ? set.AddDouble(&message, field, real)
                             : set.SetDouble(&message, field, real);
      } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_INT32 && !field->is_repeated()) {
        set.SetInt32(&message, field, whole);
      } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_BOOL) {
        set.SetBool(&message, field, true);
      } else if (field->enum_type() != nullptr && !field->is_repeated()) {
        set.SetEnumValue(&message, field, Below(field->enum_type()->value_count() + 1));
      }
    }
  }

  FuzzedDataProvider& bytes_;
  std::array<int, 3> shape_{};
};

// The job, with some inputs in chunks, and now and then a message of arbitrary bytes.
std::vector<v1::RunRequest> MakeStream(FuzzedDataProvider& bytes) {
  v1::Job job = JobMaker(bytes).Make();
  std::vector<v1::RunRequest> stream(1);
  for (const auto& [path, image] : api::ImageFields(job)) {
    if (!bytes.ConsumeBool()) continue;
    const std::string data = std::exchange(*image->mutable_data(), {});
    image->set_chunked_size(std::ssize(data));
    for (size_t at = 0; at < data.size(); at += 100) {
      stream.emplace_back().mutable_chunk()->set_field(path);
      stream.back().mutable_chunk()->set_data(data.substr(at, 100));
    }
  }
  *stream[0].mutable_job() = std::move(job);
  if (bytes.ConsumeBool()) {
    const auto place = bytes.ConsumeIntegralInRange<ptrdiff_t>(0, std::ssize(stream));
    stream.emplace(stream.begin() + place)->ParseFromString(bytes.ConsumeRemainingBytesAsString());
  }
  return stream;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const ThreadPool pool(1);
  static server::Backend backend(server::Limits::For(1, 400 * server::kMebibyte), nullptr);
  FuzzedDataProvider bytes(data, size);
  const auto ended = std::make_shared<absl::Notification>();
  const auto on_end = [ended](const absl::StatusOr<server::JobResult>& result) {
    if (absl::IsInternal(result.status())) __builtin_trap();
    ended->Notify();
  };
  const auto session = std::make_shared<server::Session>(
      backend, server::JobRecord(),
      server::Session::Listener{[](const v1::RunResponse& /*event*/) {}, on_end});
  absl::Status status;
  bool submitted = false;
  for (v1::RunRequest& request : MakeStream(bytes)) {
    if (status.ok()) status = session->Receive(std::move(request));
    submitted = submitted || (status.ok() && session->uploaded());
  }
  if (absl::IsInternal(status)) __builtin_trap();
  if (submitted && !ended->WaitForNotificationWithTimeout(absl::Milliseconds(300)) &&
      !session->Recall()) {
    session->Cancel(absl::CancelledError());
    ended->WaitForNotification();
  }
  return 0;
}

}  // namespace gibbs
