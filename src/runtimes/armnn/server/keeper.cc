#include "runtimes/armnn/server/keeper.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <span>
#include <vector>

#include "base/linux.h"
#include "base/message_socket.h"
#include "runtimes/armnn/abi/packets.h"

namespace opline::armnn {
namespace {

constexpr int kControlFd = 3;

void TellToStop(int connection) {
  // A client on this machine has its byte order.
  for (const std::string& command : {Frame(Kind::kDeactivateTimeline, std::endian::native),
                                     Encode(Selection(), std::endian::native)})
    send(connection, command.data(), command.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
}

[[noreturn]] void Keep(int control) {
  setsid();
  prctl(PR_SET_NAME, "opline-keeper");
  for (const int signal : {SIGINT, SIGHUP, SIGQUIT}) std::signal(signal, SIG_IGN);
  std::signal(SIGTERM, SIG_DFL);
  // Whoever waits for our parent's output to end must not wait for us.
  dup2(control, kControlFd);
  CloseDescriptorsFrom(kControlFd + 1);
  for (int fd = 0; fd < kControlFd; ++fd) close(fd);

  std::vector<pollfd> watched = {{kControlFd, POLLIN, 0}};
  MessageReader reader;
  while (watched.front().fd >= 0 || watched.size() > 1) {
    if (poll(watched.data(), watched.size(), -1) < 0) continue;
    std::erase_if(watched, [](const pollfd& one) {
      std::array<char, 1 << 16> unread;
      if (one.fd == kControlFd || one.revents == 0) return false;
      if (one.events != 0 && recv(one.fd, unread.data(), unread.size(), MSG_DONTWAIT) > 0)
        return false;
      return close(one.fd), true;
    });
    if (watched.front().revents == 0) continue;
    if (Message message;
        reader.Receive(kControlFd, true, message) == MessageReader::State::kMessage) {
      // Until we are alone, only a hang-up is of interest.
      watched.push_back({message.fd.Release(), 0, 0});
      continue;
    }
    watched.front().fd = -1;
    for (pollfd& connection : std::span(watched).subspan(1)) {
      TellToStop(connection.fd);
      connection.events = POLLIN;
    }
  }
  _exit(0);
}

}  // namespace

Result<ConnectionKeeper> ConnectionKeeper::Start() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return Error{"cannot open a socket: " + ErrnoText(errno)};
  UniqueFd ours(ends[0]);
  const UniqueFd theirs(ends[1]);
  const pid_t pid = fork();
  if (pid < 0) return Error{"cannot start a process: " + ErrnoText(errno)};
  if (pid == 0) Keep(theirs.get());
  return ConnectionKeeper(std::move(ours));
}

void ConnectionKeeper::Hold(int connection) const {
  SendMessage(control_.get(), 'C', {}, connection);
}

}  // namespace opline::armnn
