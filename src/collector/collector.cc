#include "collector/collector.h"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <random>

#include "recorder/machine.h"
#include "recorder/transport.h"

namespace opline {

Result<std::unique_ptr<Collector>> Collector::Start(int fd, const std::vector<std::string>& command,
                                                    const recorder::Settings& settings,
                                                    const Tags& tags) {
  auto collector = std::make_unique<Collector>(fd, settings);
  std::random_device random;
  collector->settings_.collector =
      fmt::format("opline-{}-{:08x}{:08x}", getpid(), random(), random());
  collector->listener_ =
      UniqueFd(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const AbstractAddress address(collector->settings_.collector);
  if (bind(collector->listener_.get(), address.get(), address.size) != 0 ||
      listen(collector->listener_.get(), SOMAXCONN) != 0) {
    return Error{"cannot listen for recorded processes: " + ErrnoText(errno),
                 "allow Unix domain sockets in this sandbox"};
  }
  DescribeSetup(collector->drain_, command, tags);
  return collector;
}

bool Collector::Serve(int also_fd) {
  std::vector<pollfd> watched = {{also_fd, POLLIN, 0}, {listener_.get(), POLLIN, 0}};
  for (const Client& client : clients_) watched.push_back({client.socket.get(), POLLIN, 0});
  if (poll(watched.data(), watched.size(), static_cast<int>(recorder::kLookAtRingsEvery.count())) >
      0) {
    Accept();
    for (Client& client : clients_) Receive(client);
  }
  ForgetEndedClients();
  drain_.FlushIfDue();
  return watched.front().revents != 0;
}

void Collector::Finish() {
  Accept();
  for (Client& client : clients_) Receive(client);
  const auto is_connected = [](const Client& client) { return client.socket.get() >= 0; };
  if (const auto running = std::count_if(clients_.begin(), clients_.end(), is_connected)) {
    const std::string warning =
        fmt::format("recording stopped while {} of the program's processes still ran", running);
    drain_.Describe({.warnings = {{0, warning, true}}});
  }
  drain_.Finish();
}

void DescribeSetup(recorder::Drain& drain, const std::vector<std::string>& command,
                   const Tags& tags) {
  drain.Describe({.properties = recorder::DescribeMachine(command)});
  for (const auto& [key, value] : tags) drain.Describe({.properties = {{0, "tag." + key, value}}});
}

Status CheckWritten(const recorder::Drain& drain) {
  if (drain.status()) return {};
  return Error{"cannot write the recording: " + drain.status().error().what,
               "make room, or give -o a file on another disk"};
}

void Collector::Accept() {
  while (UniqueFd socket{accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
    const pid_t pid = PeerOfSameUser(socket.get());
    if (pid >= 0) clients_.push_back({std::move(socket), pid, next_source_++});
  }
}

void Collector::Receive(Client& client) {
  for (Message message; client.socket;) {
    const MessageReader::State state = client.reader.Receive(client.socket.get(), false, message);
    if (state == MessageReader::State::kWouldBlock) return;
    if (state == MessageReader::State::kClosed) {
      client.socket = UniqueFd();
    } else if (message.type == recorder::kDescriptionsMessage) {
      drain_.AddDescriptions(client.source, message.payload);
    } else if (message.type == recorder::kEventsMessage) {
      drain_.AddEvents(client.source, message.payload);
    } else if (auto ring = recorder::Ring::Open(message.fd.get())) {
      drain_.AddRing(client.source, recorder::RingCursor(*ring, recorder::RingReader::kRecording));
    } else {
      const std::string warning =
          fmt::format("a thread of process {} was not recorded: {}", client.pid, ring.error().what);
      drain_.Describe({.warnings = {{0, warning, true}}});
    }
  }
}

// A process that closes every descriptor has hung up, but still writes to its rings.
void Collector::ForgetEndedClients() {
  clients_.remove_if([&](const Client& client) {
    if (client.socket || client.pid == 0 || kill(client.pid, 0) == 0) return false;
    drain_.RemoveSource(client.source);
    return true;
  });
}

}  // namespace opline
