#include "base/message_socket.h"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstring>

namespace opline {
namespace {

// A packet is a type byte and this much at most. Type 0 means that more packets follow.
constexpr std::size_t kPacketBytes = 1 << 15;

struct Packet {
  Packet(char* data, std::size_t size) : parts{iovec{&type, 1}, iovec{data, size}} {
    header.msg_iov = parts.data();
    header.msg_iovlen = parts.size();
  }
  void MakeRoomForFd() {
    header.msg_control = control.data();
    header.msg_controllen = control.size();
  }

  char type = 0;
  std::array<iovec, 2> parts;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{};
};

}  // namespace

bool SendMessage(int socket, char type, std::string_view payload, int fd_to_pass) {
  do {
    const std::string_view part = payload.substr(0, kPacketBytes);
    payload.remove_prefix(part.size());
    Packet packet(const_cast<char*>(part.data()), part.size());
    if (payload.empty()) packet.type = type;
    if (payload.empty() && fd_to_pass >= 0) {
      packet.MakeRoomForFd();
      cmsghdr* rights = CMSG_FIRSTHDR(&packet.header);
      rights->cmsg_level = SOL_SOCKET;
      rights->cmsg_type = SCM_RIGHTS;
      rights->cmsg_len = CMSG_LEN(sizeof(int));
      std::memcpy(CMSG_DATA(rights), &fd_to_pass, sizeof(int));
    }
    if (TEMP_FAILURE_RETRY(sendmsg(socket, &packet.header, MSG_NOSIGNAL)) < 0) return false;
  } while (!payload.empty());
  return true;
}

MessageReader::State MessageReader::Receive(int socket, bool wait, Message& message) {
  std::array<char, kPacketBytes> data;
  while (partial_.type == 0) {
    Packet packet(data.data(), data.size());
    packet.MakeRoomForFd();
    const int flags = MSG_CMSG_CLOEXEC | (wait ? 0 : MSG_DONTWAIT);
    const ssize_t got = TEMP_FAILURE_RETRY(recvmsg(socket, &packet.header, flags));
    if (got < 0 && errno == EAGAIN) return State::kWouldBlock;
    if (got <= 0 || partial_.payload.size() > kMaxMessageBytes) return State::kClosed;
    const cmsghdr* rights = CMSG_FIRSTHDR(&packet.header);
    if (rights != nullptr && rights->cmsg_type == SCM_RIGHTS) {
      int fd = -1;
      std::memcpy(&fd, CMSG_DATA(rights), sizeof(int));
      partial_.fd = UniqueFd(fd);
    }
    partial_.type = packet.type;
    partial_.payload.append(data.data(), static_cast<std::size_t>(got) - 1);
  }
  message = std::exchange(partial_, {});
  return State::kMessage;
}

AbstractAddress::AbstractAddress(std::string_view name) {
  address.sun_family = AF_UNIX;
  const std::size_t length = name.copy(&address.sun_path[1], sizeof(address.sun_path) - 1);
  size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length);
}

std::optional<ucred> PeerOf(int socket) {
  ucred peer{};
  socklen_t size = sizeof(peer);
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return std::nullopt;
  return peer;
}

}  // namespace opline
