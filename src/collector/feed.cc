#include "collector/feed.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <thread>

#include "base/message_socket.h"

namespace opline {
namespace {

constexpr std::size_t kMostFollowers = 16;
// How far a follower may fall behind before events are kept from it.
constexpr std::size_t kMostBehindBytes = std::size_t{64} << 20;

std::size_t BytesOf(const format::History::Change& change) {
  return sizeof(change) + (change.chunk ? change.chunk->stored.size() : 0);
}

}  // namespace

Feed::Feed(recorder::Drain& drain, std::uint32_t keep_last_ms)
    : drain_(drain), keep_last_ms_(keep_last_ms) {
  drain.Publish([this](const format::History::Change& change) {
    for (Follower& follower : followers_) Enqueue(follower, change);
  });
}

Status Feed::Listen(const std::string& file) {
  OPLINE_LET(name, FeedAddressOf(file));
  const AbstractAddress address(name);
  UniqueFd listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (bind(listener.get(), address.get(), address.size) != 0 ||
      listen(listener.get(), kMostFollowers) != 0) {
    return Error{errno == EADDRINUSE ? fmt::format("another 'opline record' is writing '{}'", file)
                                     : ErrnoText(errno)};
  }
  listener_ = std::move(listener);
  return {};
}

void Feed::AddFollower(UniqueFd socket) {
  drain_.Flush();
  Follower& follower = followers_.emplace_back(Follower{
      std::move(socket), FeedMessage{.greeting = {{OPLINE_VERSION, keep_last_ms_}}}.Framed()});
  drain_.history().Retell(
      [&](const format::History::Change& change) { Enqueue(follower, change); });
  follower.most_bytes = follower.queued_bytes + kMostBehindBytes;
}

// Anyone can reach an abstract address. Looking only now and then keeps a crowd from holding us up.
void Feed::Accept() {
  if (!listener_ || MonotonicNow() < accept_at_) return;
  accept_at_ = MonotonicNow() + std::chrono::milliseconds(50);
  for (std::size_t taken = 0; taken < kMostFollowers; ++taken) {
    UniqueFd socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!socket) return;
    const std::optional<ucred> peer = PeerOf(socket.get());
    const bool is_our_user = peer && peer->uid == geteuid();
    if (is_our_user && followers_.size() < kMostFollowers) {
      AddFollower(std::move(socket));
      continue;
    }
    const std::string refusal =
        FeedMessage{
            .greeting = {{OPLINE_VERSION, 0,
                          is_our_user ? fmt::format("{} others follow it already", kMostFollowers)
                                      : "it admits only its own user"}}}
            .Framed();
    send(socket.get(), refusal.data(), refusal.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  }
}

void Feed::Enqueue(Follower& follower, const format::History::Change& change) {
  using enum format::History::Change::Kind;
  // A skipped block leaves a gap in its stream, but skipped descriptions would spoil all the rest.
  if (follower.queued_bytes > follower.most_bytes &&
      (change.kind == kEvents || change.kind == kFlush)) {
    if (change.kind == kEvents) ++follower.skipped_chunks;
    return;
  }
  follower.queued_bytes += BytesOf(change);
  follower.queue.push_back(change);
}

bool Feed::Send(Follower& follower) const {
  constexpr std::size_t kMostAtOnce = 1 << 20;
  for (std::size_t bytes = 0; bytes < kMostAtOnce;) {
    if (follower.sent == follower.message.size()) {
      if (follower.queue.empty() && (!is_finished_ || follower.has_last_message))
        return !is_finished_;
      follower.has_last_message = follower.queue.empty();
      FeedMessage next = follower.has_last_message ? FeedMessage{.is_last = true}
                                                   : FeedMessage::Of(follower.queue.front());
      next.skipped_chunks = follower.skipped_chunks;
      follower.message = next.Framed();
      follower.sent = 0;
      if (!follower.has_last_message) {
        follower.queued_bytes -= BytesOf(follower.queue.front());
        follower.queue.pop_front();
      }
    }
    const ssize_t sent = send(follower.socket.get(), follower.message.data() + follower.sent,
                              follower.message.size() - follower.sent, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0)
      return errno == EAGAIN && follower.queued_bytes < follower.most_bytes + kMostBehindBytes;
    follower.sent += static_cast<std::size_t>(sent);
    bytes += static_cast<std::size_t>(sent);
  }
  return true;
}

void Feed::Serve() {
  constexpr std::chrono::milliseconds kFlushEvery(250);
  Accept();
  if (followers_.empty()) return;
  if (MonotonicNow() - drain_.history().flushed_at() >= kFlushEvery) drain_.Flush();
  followers_.remove_if([&](Follower& follower) { return !Send(follower); });
}

void Feed::Finish() {
  listener_ = UniqueFd();
  is_finished_ = true;
  for (const Nanos end = MonotonicNow() + std::chrono::seconds(2); MonotonicNow() < end;) {
    followers_.remove_if([&](Follower& follower) { return !Send(follower); });
    if (followers_.empty()) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  followers_.clear();
}

}  // namespace opline
