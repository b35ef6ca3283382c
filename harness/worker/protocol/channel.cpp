#include "worker/protocol/channel.hpp"

#include <sys/socket.h>

#include <array>

namespace mxv::worker {
namespace {

constexpr std::size_t kLongestLine = 256 << 20;

}  // namespace

void Channel::send(std::string line) {
  line += '\n';
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t count = ::send(descriptor(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) return;
    if (count > 0) rest.remove_prefix(count);
  }
}

void Channel::read_some() {
  std::array<char, 1 << 16> chunk;
  const ssize_t count = read(descriptor(), chunk.data(), chunk.size());
  if (count > 0) {
    received_.append(chunk.data(), count);
  } else if (count == 0 || errno != EINTR) {
    socket_ = Descriptor();
  }
  if (received_.size() > kLongestLine) throw ProtocolError("a message has no end");
}

std::optional<std::string> Channel::take_line() {
  const std::size_t end = received_.find('\n', searched_);
  if (end == std::string::npos) {
    searched_ = received_.size();
    return std::nullopt;
  }
  std::string line = received_.substr(0, end);
  received_.erase(0, end + 1);
  searched_ = 0;
  return line;
}

}  // namespace mxv::worker
