#include "runtimes/armnn/server/server.h"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/counter_names.h"
#include "base/message_socket.h"
#include "base/strings.h"

namespace opline::armnn {
namespace {

// More would use up our descriptors. They wait in the backlog.
constexpr std::size_t kMostClients = 500;
constexpr std::uint32_t kDefaultPeriodUs = 10'000;

// Arm NN reads a command's body with a single call, so each goes in one piece.
void Send(int socket, const std::string& command) {
  send(socket, command.data(), command.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
}

}  // namespace

Result<std::unique_ptr<PacketServer>> ArmNnServer::Listen(const ServerOptions& options,
                                                          const recorder::Settings& settings) {
  OPLINE_LET(keeper, ConnectionKeeper::Start());
  UniqueFd listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const AbstractAddress address(SocketName());
  if (bind(listener.get(), address.get(), address.size) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0) {
    const bool is_taken = errno == EADDRINUSE;
    return Error{"cannot listen for Arm NN programs: " +
                     (is_taken ? "another profiler has their address" : ErrnoText(errno)),
                 is_taken ? "stop gatord or the other opline, or run this under 'unshare -rn'"
                          : "allow Unix domain sockets in this sandbox"};
  }
  return std::unique_ptr<PacketServer>(
      std::make_unique<ArmNnServer>(options, settings, std::move(keeper), std::move(listener)));
}

ArmNnServer::ArmNnServer(ServerOptions options, recorder::Settings settings,
                         ConnectionKeeper keeper, UniqueFd listener)
    : options_(options),
      settings_(std::move(settings)),
      keeper_(std::move(keeper)),
      listener_(std::move(listener)) {}

void ArmNnServer::Start(recorder::Period period) {
  period_ = period;
  thread_ = std::thread([this] {
    while (!stopping_) Serve();
  });
}

void ArmNnServer::Stop() {
  stopping_ = true;
  if (thread_.joinable()) thread_.join();
}

void ArmNnServer::Serve() {
  std::vector<pollfd> watched = {
      {clients_.size() < kMostClients ? listener_.get() : -1, POLLIN, 0}};
  for (const Client& client : clients_) watched.push_back({client.socket.get(), POLLIN, 0});
  if (poll(watched.data(), watched.size(), static_cast<int>(recorder::kLookAtRingsEvery.count())) >
      0) {
    if (watched.front().revents != 0) Accept();
    for (Client& client : clients_) Receive(client);
    clients_.remove_if([](const Client& client) { return !client.socket; });
  }
  const Nanos now = MonotonicNow();
  for (Client& client : clients_) {
    if (!client.acknowledged || client.is_ignored) continue;
    MarkPeriod(client, now >= period_.begin && now < period_.end);
    if (client.is_on && now >= period_.end) Switch(client, false);
  }
}

// Switched on in the middle of its work, Arm NN describes its networks wrongly or runs out of
// buffers. So it sends from the start, and these commands, which no client sends, mark what counts.
void ArmNnServer::MarkPeriod(Client& client, bool is_within) {
  if (std::exchange(client.is_within_period, is_within) == is_within) return;
  const std::lock_guard lock(mutex_);
  received_[client.source] +=
      Frame(is_within ? Kind::kActivateTimeline : Kind::kDeactivateTimeline, *client.order);
}

void ArmNnServer::Accept() {
  while (clients_.size() < kMostClients) {
    UniqueFd socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!socket) return;
    keeper_.Hold(socket.get());
    const ucred peer = PeerOf(socket.get()).value_or(ucred{0, static_cast<uid_t>(-1), 0});
    const bool is_allowed = options_.any_user || peer.uid == geteuid();
    if (!is_allowed)
      Warn(fmt::format("a program of user {} was not recorded; --any-user allows it", peer.uid),
           false);
    clients_.push_back({std::move(socket), next_source_++, peer.pid, !is_allowed});
  }
}

// Returns whether there may be more.
bool ArmNnServer::Receive(Client& client) {
  std::array<char, 1 << 18> buffer;
  const ssize_t received = recv(client.socket.get(), buffer.data(), buffer.size(), 0);
  if (received < 0 && (errno == EAGAIN || errno == EINTR)) return false;
  if (received <= 0) {
    if (!client.in.empty() && client.order)
      Warn(fmt::format("process {} left in the middle of a packet", client.pid), true);
    if (client.acknowledged) ++clients_that_left_;
    client.socket = UniqueFd();
    return false;
  }
  if (client.is_ignored) return true;
  client.in.append(buffer.data(), static_cast<std::size_t>(received));
  if (const Status taken = TakePackets(client); !taken) {
    Warn(fmt::format("process {} sent a bad packet, and nothing more of it was recorded: {}",
                     client.pid, taken.error().what),
         client.acknowledged);
    if (client.acknowledged) Switch(client, false);
    client.is_ignored = true;
    client.in.clear();
  }
  return true;
}

Status ArmNnServer::TakePackets(Client& client) {
  if (!client.order && client.in.size() < kOpeningBytes) return {};
  if (!client.order) client.order = OrderOfStream(client.in);
  if (!client.order) return Error{"it does not begin as Arm NN's streams do"};
  std::string_view rest = client.in;
  Status status;
  while (status) {
    const auto packet = FirstPacket(rest, *client.order);
    if (packet && !*packet) break;
    status = packet ? Answer(client, **packet) : packet.error();
    if (status) rest.remove_prefix((*packet)->size());
  }
  const std::size_t whole = client.in.size() - rest.size();
  if (whole > 0) {
    const std::lock_guard lock(mutex_);
    received_[client.source].append(client.in, 0, whole);
  }
  client.in.erase(0, whole);
  return status;
}

Status ArmNnServer::Answer(Client& client, const Packet& packet) {
  // A client repeats this until it has heard from us.
  if (packet.kind == Kind::kMetadata && !client.acknowledged) {
    OPLINE_TRY(DecodeMetadata(packet));
    Send(client.socket.get(), Frame(Kind::kAcknowledge, packet.order));
    client.acknowledged = true;
    Switch(client, MonotonicNow() < period_.end);
  } else if (packet.kind == Kind::kCounterDirectory) {
    OPLINE_LET(directory, DecodeCounterDirectory(packet));
    if (std::exchange(client.directory, directory) != directory) SelectCounters(client);
  }
  return {};
}

void ArmNnServer::Switch(Client& client, bool on) const {
  client.is_on = on;
  Send(client.socket.get(),
       Frame(on && options_.timeline ? Kind::kActivateTimeline : Kind::kDeactivateTimeline,
             *client.order));
  if (!client.directory.empty()) SelectCounters(client);
}

void ArmNnServer::SelectCounters(const Client& client) const {
  if (settings_.counters.empty()) return;
  const std::vector<std::string_view> words = Split(settings_.counters, ",");
  Selection selection;
  for (const CounterRecord& counter : client.directory) {
    const auto selects = [&](std::string_view word) { return SelectsCounter(word, counter); };
    if (!client.is_on || std::none_of(words.begin(), words.end(), selects)) continue;
    for (std::uint32_t uid = counter.uid; uid <= counter.last_uid; ++uid)
      selection.uids.push_back(static_cast<std::uint16_t>(uid));
    selection.period_us =
        settings_.counter_period_us == 0 ? kDefaultPeriodUs : settings_.counter_period_us;
  }
  Send(client.socket.get(), Encode(selection, *client.order));
}

void ArmNnServer::Warn(std::string message, bool data_lost) {
  const std::lock_guard lock(mutex_);
  warnings_.push_back({0, std::move(message), data_lost});
}

void ArmNnServer::Store(recorder::Drain& drain) {
  std::unique_lock lock(mutex_);
  const auto received = std::exchange(received_, {});
  const auto warnings = std::exchange(warnings_, {});
  lock.unlock();
  for (const auto& [source, packets] : received) drain.AddPackets(source, packets);
  if (!warnings.empty()) drain.Describe({.warnings = warnings});
}

void ArmNnServer::Finish(recorder::Drain& drain) {
  constexpr int kMostReads = 16;  // One that still runs may never pause.
  Stop();
  Accept();
  for (Client& client : clients_) {
    for (int reads = 0; reads < kMostReads && Receive(client);) ++reads;
  }
  const auto is_running = [](const Client& client) { return client.socket && client.acknowledged; };
  if (std::any_of(clients_.begin(), clients_.end(), is_running))
    drain.Describe({.properties = {{0, "stopped_early", "true"}}});
  Store(drain);
}

}  // namespace opline::armnn
