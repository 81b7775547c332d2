#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <optional>
#include <string>
#include <string_view>

#include "base/files.h"

// Typed messages of any length over a Unix SOCK_SEQPACKET socket.
namespace opline {

inline constexpr std::size_t kMaxMessageBytes = std::size_t{4} << 30;

struct Message {
  char type = 0;  // Never 0 in a whole message.
  std::string payload;
  UniqueFd fd;
};

// Blocks while the peer is behind, if the socket does. Returns false with errno set, and raises no
// SIGPIPE, once the peer is gone.
bool SendMessage(int socket, char type, std::string_view payload, int fd_to_pass = -1);

class MessageReader {
 public:
  enum class State { kMessage, kWouldBlock, kClosed };
  State Receive(int socket, bool wait, Message& message);

 private:
  Message partial_;
};

// An abstract address leaves no file behind, however its owner dies.
struct AbstractAddress {
  explicit AbstractAddress(std::string_view name);
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address); }

  sockaddr_un address{};
  socklen_t size = 0;
};

std::optional<ucred> PeerOf(int socket);

}  // namespace opline
