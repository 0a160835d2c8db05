#pragma once

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream.h>
#include <google/protobuf/message_lite.h>
#include <grpcpp/support/byte_buffer.h>

#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace gibbs::api {

// A message's wire form, whose slices point into its large fields and keep it alive. gRPC's own
// serialiser would copy them.
class LentBytes final : google::protobuf::io::ZeroCopyOutputStream {
 public:
  using Owner = std::shared_ptr<const google::protobuf::MessageLite>;

  static grpc::ByteBuffer Of(Owner message) {
    LentBytes stream;
    stream.message_ = std::move(message);
    {
      google::protobuf::io::CodedOutputStream coded(static_cast<ZeroCopyOutputStream*>(&stream));
      coded.EnableAliasing(true);
      stream.message_->SerializePartialToCodedStream(&coded);
    }
    stream.Flush();
    return {stream.slices_.data(), stream.slices_.size()};
  }

 private:
  bool Next(void** data, int* size) override {
    constexpr int kRoomBytes = 4096;
    Flush();
    room_.resize(kRoomBytes);
    *data = room_.data();
    *size = kRoomBytes;
    count_ += kRoomBytes;
    return true;
  }

  void BackUp(int unused) override {
    room_.resize(room_.size() - unused);
    count_ -= unused;
  }

  int64_t ByteCount() const override { return count_; }
  bool AllowsAliasing() const override { return true; }

  bool WriteAliasedRaw(const void* data, int size) override {
    Flush();
    slices_.emplace_back(
        const_cast<void*>(data), size, [](void* owner) { delete static_cast<Owner*>(owner); },
        new Owner(message_));
    count_ += size;
    return true;
  }

  void Flush() {
    if (!room_.empty()) slices_.emplace_back(room_);
    room_.clear();
  }

  Owner message_;
  std::vector<grpc::Slice> slices_;
  std::string room_;
  int64_t count_ = 0;
};

template <class Message>
grpc::ByteBuffer Lend(Message message) {
  return LentBytes::Of(std::make_shared<const Message>(std::move(message)));
}

}  // namespace gibbs::api
