#include "runtimes/armnn/client/client.h"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/message_socket.h"
#include "recorder/control.h"
#include "runtimes/armnn/client/texts.h"

namespace opline::armnn {
namespace {

using std::chrono::milliseconds;

constexpr ByteOrder kOrder = std::endian::native;
constexpr milliseconds kConnectEvery(250);
constexpr milliseconds kRepeatMetadataEvery(1000);
constexpr milliseconds kHoldEventsFor(3000);  // While waiting for the acknowledgement.
constexpr std::size_t kMostUnsentBytes = 4 << 20;

}  // namespace

void ArmNnClient::Describe(const format::Descriptions& descriptions) {
  timeline_.Describe(descriptions);
  if (counters_.Add(descriptions.counters) && state_ == State::kActive)
    out_ += Encode(counters_.directory(), kOrder);
}

bool ArmNnClient::is_behind() const {
  return state_ == State::kWaitingForAck ? MonotonicNow() - since_ < kHoldEventsFor
                                         : out_.size() > kMostUnsentBytes;
}

void ArmNnClient::Serve() {
  if (state_ == State::kUninitialised) state_ = State::kNotConnected;
  if (socket_ && !socket_->still_ours()) Disconnect();
  if (state_ == State::kNotConnected && MonotonicNow() >= next_try_) Connect();
  if (state_ == State::kWaitingForAck && MonotonicNow() >= next_try_ && out_.empty()) {
    next_try_ = MonotonicNow() + kRepeatMetadataEvery;
    const std::size_t largest =
        std::max(kUsualPacketBytes, Encode(counters_.directory(), kOrder).size());
    out_ =
        Encode(Metadata{static_cast<std::uint32_t>(largest), static_cast<std::uint32_t>(getpid()),
                        std::string(kOwnProduct), "", "opline " OPLINE_VERSION,
                        GeneralText(program_invocation_short_name, 60)},
               kOrder);
  }
  if (socket_) Receive();
  if (selection_) ApplySelection();
}

void ArmNnClient::Connect() {
  next_try_ = MonotonicNow() + kConnectEvery;
  UniqueFd fd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const AbstractAddress address(SocketName());
  if (!fd || connect(fd.get(), address.get(), address.size) != 0) return;
  // Anyone can own the address. Arm's own server runs as root.
  if (const std::optional<ucred> peer = PeerOf(fd.get());
      !peer || (peer->uid != 0 && peer->uid != geteuid()))
    return;
  socket_.emplace(std::move(fd));
  state_ = State::kWaitingForAck;
  next_try_ = since_ = MonotonicNow();
}

void ArmNnClient::Disconnect() {
  socket_.reset();
  timeline_.Flush();
  in_.clear();
  out_.clear();
  timeline_on_ = false;
  selection_ = Selection();
  state_ = State::kNotConnected;
  next_try_ = MonotonicNow() + kConnectEvery;
}

void ArmNnClient::Receive() {
  // A server that asks for more than it reads must not fill our memory.
  if (out_.size() > 2 * kMostUnsentBytes) return;
  std::array<char, kUsualPacketBytes> buffer{};
  const ssize_t received = recv(socket_->get(), buffer.data(), buffer.size(), 0);
  if (received == 0 || (received < 0 && errno != EAGAIN && errno != EINTR)) return Disconnect();
  if (received > 0) in_.append(buffer.data(), static_cast<std::size_t>(received));
  while (out_.size() <= 2 * kMostUnsentBytes) {
    const auto packet = FirstPacket(in_, kOrder);
    if (!packet) return Disconnect();
    if (!*packet) return;
    Obey(**packet);
    in_.erase(0, (*packet)->size());
  }
}

void ArmNnClient::Obey(const Packet& packet) {
  if (state_ == State::kWaitingForAck && packet.kind == Kind::kAcknowledge) {
    state_ = State::kActive;
    out_ += Encode(counters_.directory(), kOrder);
    SetTimeline(true);
  }
  if (state_ != State::kActive) return;
  if (packet.kind == Kind::kRequestDirectory) {
    out_ += Encode(counters_.directory(), kOrder) + EncodeTimelineDirectory(kOrder);
  } else if (packet.kind == Kind::kActivateTimeline || packet.kind == Kind::kDeactivateTimeline) {
    SetTimeline(packet.kind == Kind::kActivateTimeline);
  } else if (packet.kind == Kind::kPeriodicSelection) {
    if (Result<Selection> selection = DecodeSelection(packet)) selection_ = std::move(*selection);
    if (selection_) ApplySelection();
  }
}

void ArmNnClient::SetTimeline(bool on) {
  if (std::exchange(timeline_on_, on) == on) return;
  timeline_.Flush();
  if (!on) return;
  timeline_.Start();
  ++timelines_started_;
}

void ArmNnClient::ApplySelection() {
  const std::uint32_t period_us = std::max(selection_->period_us, recorder::kShortestPeriodUs);
  const auto active = recorder::Control::Get().TrySelectCounters(
      selection_->period_us == 0 ? std::set<std::uint32_t>() : counters_.IdsOf(selection_->uids),
      period_us);
  if (!active) return;
  selection_.reset();
  if (state_ != State::kActive) return;
  out_ += Encode(
      Selection{.period_us = active->empty() ? 0 : period_us, .uids = counters_.UidsOf(*active)},
      kOrder);
}

void ArmNnClient::Add(TimelineSender::Lane& lane, const format::Event& event,
                      const format::Arguments::Values& arguments) {
  if (timeline_on_ || event.kind() == format::EventKind::kThread)
    timeline_.Add(lane, event, arguments);
  if (state_ == State::kActive && event.kind() == format::EventKind::kSample)
    counters_.AddSample(event.id, event.time_ns, std::bit_cast<double>(arguments[0]), out_);
}

void ArmNnClient::SendQueued() {
  if (state_ == State::kActive) {
    timeline_.Flush();
    counters_.Flush(out_);
  }
  if (!socket_) return;
  std::string_view rest = out_;
  // A server that is reading makes room within moments. Waiting for that here, on our own thread,
  // is what lets more than one socket buffer out in a tick.
  const Nanos deadline = MonotonicNow() + milliseconds(20);
  for (pollfd ready{socket_->get(), POLLOUT, 0};
       !rest.empty() && MonotonicNow() < deadline && poll(&ready, 1, 1) > 0;) {
    const ssize_t sent = send(socket_->get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN && errno != EINTR) return Disconnect();
    if (sent <= 0) break;
    rest.remove_prefix(static_cast<std::size_t>(sent));
  }
  bytes_sent_ += out_.size() - rest.size();
  out_.erase(0, out_.size() - rest.size());
}

}  // namespace opline::armnn
