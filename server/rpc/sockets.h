#pragma once

#include <absl/functional/function_ref.h>
#include <absl/time/time.h>
#include <unistd.h>

#include <string>
#include <utility>
#include <vector>

#include "engine/core/status.h"

namespace gibbs::server {

// Closes a file descriptor when it ends.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.Release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  int get() const { return number_; }
  int Release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

struct ListeningSockets {
  std::vector<Descriptor> sockets;  // They do not block.
  int port = 0;
};

// On every address of HOST:PORT, where port 0 picks a free one. Errors give the system's reason.
absl::StatusOr<ListeningSockets> Listen(const std::string& address);

// Sends a message to a HOST:PORT that this machine listens on, and reads until the answer so far is
// `enough`. Returns whether it was, within the time.
bool Ask(const std::string& address, const std::string& message,
         absl::FunctionRef<bool(const std::string&)> enough, absl::Duration most);

}  // namespace gibbs::server
