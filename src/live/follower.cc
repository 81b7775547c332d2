#include "live/follower.h"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "base/message_socket.h"
#include "base/proto.h"
#include "base/strings.h"

namespace opline::live {
namespace {

constexpr int kPatienceSeconds = 10;

Error NoAnswer() {
  return {fmt::format("'opline record' has not answered for {} s", kPatienceSeconds),
          "see whether it is stopped"};
}

}  // namespace

Result<Follower> Follower::Connect(const std::string& file) {
  OPLINE_LET(name, FeedAddressOf(file));
  const AbstractAddress address(name);
  UniqueFd line(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (connect(line.get(), address.get(), address.size) != 0) {
    if (errno == EAGAIN) return Error{"'opline record' is not answering", NoAnswer().hint};
    std::error_code ignored;
    return Error{fmt::format("no running 'opline record' is writing '{}'", file),
                 std::filesystem::exists(file, ignored)
                     ? "if it has ended: opline report " + ShellWord(file)
                     : "give the name that it has after -o, in the same container as it"};
  }
  // Anyone can take an abstract address, and could then send anything.
  if (const std::optional<ucred> peer = PeerOf(line.get()); !peer || peer->uid != geteuid()) {
    const uid_t owner = peer ? peer->uid : ~uid_t{};
    return Error{fmt::format("'{}' is being recorded by another user, whose id is {}", file, owner),
                 fmt::format("run this as that user: sudo -u '#{}' opline ...", owner)};
  }
  return Follower(std::move(line));
}

Status Follower::Take(const FeedMessage& message, const format::History::OnChange& on_change) {
  if (const std::optional<FeedMessage::Greeting>& greeting = message.greeting) {
    if (!greeting->refusal.empty())
      return Error{"'opline record' refused: " + greeting->refusal,
                   "end another 'opline top' first"};
    if (greeting->version != OPLINE_VERSION)
      return Error{fmt::format("the recording is being made by opline {}", greeting->version),
                   "use that version"};
    keeps_last_ = std::chrono::milliseconds(greeting->keep_last_ms);
  }
  if (message.is_last) state_ = State::kEnded;
  skipped_chunks_ = message.skipped_chunks;
  if (const std::optional<format::History::Change> change = message.change()) {
    on_change(*change);
    if (change->kind == format::History::Change::Kind::kFlush) has_caught_up_ = true;
  }
  return {};
}

Status Follower::Read(const format::History::OnChange& on_change) {
  constexpr std::size_t kMostPieces = 1 << 10;
  std::array<char, 1 << 16> piece;
  for (std::size_t pieces = 0; state_ == State::kRunning && pieces < kMostPieces; ++pieces) {
    const ssize_t got = recv(socket_.get(), piece.data(), piece.size(), MSG_DONTWAIT);
    if (got < 0 && (errno == EAGAIN || errno == EINTR)) break;
    if (got <= 0) state_ = State::kLost;
    if (got > 0) buffer_.append(piece.data(), static_cast<std::size_t>(got));
    std::string_view rest = buffer_;
    for (std::uint32_t size = 0; rest.size() >= sizeof(size);) {
      std::memcpy(&size, rest.data(), sizeof(size));
      if (rest.size() - sizeof(size) < size) break;
      const auto message = proto::Decode<FeedMessage>(rest.substr(sizeof(size), size));
      if (!message) return Error{"'opline record' sent something unknown", "use the same version"};
      OPLINE_TRY(Take(*message, on_change));
      rest.remove_prefix(sizeof(size) + size);
    }
    buffer_.erase(0, buffer_.size() - rest.size());
  }
  return {};
}

Status Follower::CatchUp(const format::History::OnChange& on_change) {
  while (!has_caught_up_) {
    if (state_ != State::kRunning)
      return Error{"'opline record' ended just now", "open its recording with 'opline report'"};
    pollfd line{socket_.get(), POLLIN, 0};
    if (poll(&line, 1, 1000 * kPatienceSeconds) == 0) return NoAnswer();
    OPLINE_TRY(Read(on_change));
  }
  return {};
}

}  // namespace opline::live
