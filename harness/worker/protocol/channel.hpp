#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "support/descriptor.hpp"

namespace mxv::worker {

/// The other side sent something that is no message.
class ProtocolError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Lines of text over a socket.
class Channel {
 public:
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  /// -1 once the other side has hung up.
  int descriptor() const { return socket_.number(); }

  /// A failure shows as a hang-up in the next `read_some`.
  void send(std::string line);

  /// Waits for some bytes, or for a hang-up. Throws ProtocolError.
  void read_some();

  /// A line that has already arrived.
  std::optional<std::string> take_line();

 private:
  Descriptor socket_;
  std::string received_;
  std::size_t searched_ = 0;
};

}  // namespace mxv::worker
