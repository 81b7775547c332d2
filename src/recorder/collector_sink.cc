#include <unistd.h>

#include <cerrno>
#include <optional>

#include "base/message_socket.h"
#include "base/proto.h"
#include "format/descriptions.h"
#include "recorder/guarded_fd.h"
#include "recorder/mailbox.h"
#include "recorder/sink.h"
#include "recorder/transport.h"

namespace opline::recorder {
namespace {

class CollectorSink : public Sink {
 public:
  explicit CollectorSink(CollectorAddress address) : address_(std::move(address)) {}

  bool is_another_process() const override { return true; }

  Status AddRing(const std::shared_ptr<Ring>& ring, int fd) override {
    const Result<bool> sent = HandOver(kRingMessage, fd);
    if (sent && *sent) return {};
    // Without a reader it would stay full, and listeners would get nothing.
    ring->header().tails[static_cast<std::size_t>(RingReader::kRecording)] = RingHeader::kNoReader;
    const std::string cause = sent ? "opline had fallen too far behind" : sent.error().what;
    const format::Descriptions loss{.warnings = {{0, "a thread was not recorded: " + cause, true}}};
    return AddDescriptions(0, proto::Encode(loss));
  }
  Status AddDescriptions(std::uint32_t model, std::string_view encoded) override {
    return Post(LetterKind::kDescriptions, model, encoded);
  }
  Status AddEvents(std::string_view encoded) override {
    return Post(LetterKind::kEvents, 0, encoded);
  }
  void RemoveModel(std::uint32_t model) override {
    static_cast<void>(Post(LetterKind::kRemoval, model, {}));  // The next letter fails too.
  }

  // All that was written is the collector's already, whatever happens to this process.
  void Flush() override {}
  Status Close() override {
    socket_.reset();
    return {};
  }
  void Abandon() override {
    socket_.reset();
    mailbox_.reset();
  }

 private:
  // A full mailbox is left to the collector, and another is begun.
  Status Post(LetterKind kind, std::uint32_t model, std::string_view payload) {
    if (mailbox_ && mailbox_->Post(kind, model, payload)) return {};
    // Runs give way first, as a lost description spoils many of them.
    const int most_unread = kind == LetterKind::kEvents ? 32 : 96;
    if (mailbox_ && mailbox_->has_been_read()) unread_mailboxes_ = 0;
    if (unread_mailboxes_ < most_unread) {
      UniqueFd fd;
      OPLINE_LET(next, Mailbox::Create(payload.size(), fd));
      next.Post(kind, model, payload);
      OPLINE_LET(sent, HandOver(kMailboxMessage, fd.get()));
      if (sent) {
        ++unread_mailboxes_;
        mailbox_ = std::move(next);
        return {};
      }
    }
    if (!mailbox_) return Error{"opline had fallen too far behind"};
    mailbox_->CountDrop(kind);
    return {};
  }

  // Returns false if the socket is full.
  Result<bool> HandOver(char type, int fd) {
    // A daemon closes every descriptor.
    if (!socket_ || !socket_->still_ours()) OPLINE_TRY(Connect());
    if (SendMessage(socket_->get(), type, {}, fd)) return true;
    if (errno == EAGAIN || errno == ETOOMANYREFS) return false;
    return Error{"it lost its connection to opline: " + ErrnoText(errno)};
  }

  Status Connect() {
    socket_.reset();
    UniqueFd fd(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (!fd) return Error{"it could not open a socket: " + ErrnoText(errno)};
    const AbstractAddress target(address_.socket);
    if (connect(fd.get(), target.get(), target.size) != 0) {
      // Whoever reads this is still listening, so it cannot be that opline has gone.
      return Error{errno == ECONNREFUSED
                       ? "it is in another network namespace; start opline inside that"
                       : "it could not connect to opline: " + ErrnoText(errno)};
    }
    const std::optional<ucred> peer = PeerOf(fd.get());
    if (!peer || (peer->uid != address_.user && peer->uid != geteuid()))
      return Error{"it is in another user namespace; start opline inside that"};
    if (!SendMessage(fd.get(), kHelloMessage, address_.key + identity_))
      return Error{"it could not greet opline: " + ErrnoText(errno)};
    socket_.emplace(std::move(fd));
    return {};
  }

  const CollectorAddress address_;
  const std::string identity_ =
      std::to_string(getpid()) + "@" + std::to_string(MonotonicNow().count());
  std::optional<GuardedFd> socket_;
  std::optional<Mailbox> mailbox_;
  int unread_mailboxes_ = 0;
};

}  // namespace

std::shared_ptr<Sink> ConnectToCollector(const Settings& settings) {
  return std::make_shared<CollectorSink>(CollectorAddress::From(settings));
}

}  // namespace opline::recorder
