#include <unistd.h>

#include "base/message_socket.h"
#include "recorder/guarded_fd.h"
#include "recorder/sink.h"
#include "recorder/transport.h"

namespace opline::recorder {
namespace {

class CollectorSink : public Sink {
 public:
  explicit CollectorSink(UniqueFd socket) : socket_(std::move(socket)) {}

  bool is_another_process() const override { return true; }
  bool AddRing(const std::shared_ptr<Ring>& /*ring*/, int fd) override {
    return Send(kRingMessage, {}, fd);
  }
  bool AddDescriptions(std::string_view encoded) override {
    return Send(kDescriptionsMessage, encoded);
  }
  bool AddEvents(std::string_view encoded) override { return Send(kEventsMessage, encoded); }
  // All that was written is the collector's already, whatever happens to this process.
  void Flush() override {}
  Status Close() override {
    socket_.Close();
    return {};
  }
  void Abandon() override { socket_.Close(); }

 private:
  bool Send(char type, std::string_view payload, int fd = -1) {
    return socket_.still_ours() && SendMessage(socket_.get(), type, payload, fd);
  }

  GuardedFd socket_;
};

}  // namespace

Result<std::shared_ptr<Sink>> ConnectToCollector(const std::string& address) {
  UniqueFd fd(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
  const AbstractAddress target(address);
  if (!fd || TEMP_FAILURE_RETRY(connect(fd.get(), target.get(), target.size)) != 0 ||
      PeerOfSameUser(fd.get()) < 0) {
    return Error{"the collector is gone"};
  }
  return std::shared_ptr<Sink>(std::make_shared<CollectorSink>(std::move(fd)));
}

}  // namespace opline::recorder
