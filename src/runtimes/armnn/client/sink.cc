#include "recorder/sink.h"

#include <unistd.h>

#include <list>
#include <mutex>

#include "base/proto.h"
#include "recorder/background.h"
#include "recorder/drain.h"
#include "runtimes/armnn/client/client.h"

namespace opline::armnn {
namespace {

// At exit, the longest wait for a server that takes nothing, and for one that is merely slow.
constexpr std::chrono::milliseconds kWaitForSilentServer(250);
constexpr std::chrono::milliseconds kWaitForSlowServer(2000);
constexpr std::size_t kMostReportedBytes = 16 << 20;

class ArmNnSink : public recorder::Sink {
 public:
  bool is_another_process() const override { return false; }

  Status AddRing(const std::shared_ptr<recorder::Ring>& ring, int /*fd*/) override {
    const std::lock_guard lock(mutex_);
    inbox_.streams.push_back({recorder::RingCursor(ring, recorder::RingReader::kRecording)});
    return {};
  }
  Status AddDescriptions(std::uint32_t /*model*/, std::string_view encoded) override {
    const std::lock_guard lock(mutex_);
    inbox_.descriptions += encoded;
    return {};
  }
  Status AddEvents(std::string_view encoded) override {
    const std::lock_guard lock(mutex_);
    if ((reported_bytes_ += encoded.size()) <= kMostReportedBytes) reported_.emplace_back(encoded);
    return {};
  }

  // The host never waits for a server while it runs.
  void Flush() override {}

  Status Close() override {
    thread_.reset();
    const Nanos began = MonotonicNow();
    for (Nanos progress = began;; usleep(500)) {
      const std::uint64_t sent = client_.bytes_sent();
      const bool is_done = Tick() && !client_.has_unsent();
      const Nanos now = MonotonicNow();
      if (client_.bytes_sent() > sent) progress = now;
      if (is_done || now - progress > kWaitForSilentServer || now - began > kWaitForSlowServer)
        return {};
    }
  }
  void Abandon() override { client_.CloseInForkedChild(); }

 private:
  struct Stream {
    recorder::RingCursor cursor;
    format::Arguments arguments{};
    TimelineSender::Lane lane{};
  };
  struct Inbox {
    std::list<Stream> streams;
    std::string descriptions;
  };

  // Returns whether it left nothing unread.
  bool Tick() {
    // Counted first, so that whatever they refer to has been described.
    std::vector<std::uint64_t> waiting;
    {
      const std::lock_guard lock(mutex_);
      streams_.splice(streams_.end(), inbox_.streams);
    }
    for (const Stream& stream : streams_)
      waiting.push_back(std::min(stream.cursor.Waiting(), stream.cursor.capacity()));
    std::unique_lock lock(mutex_);
    const std::string descriptions = std::exchange(inbox_.descriptions, {});
    const std::size_t reported = reported_.size();
    lock.unlock();

    if (const auto decoded = proto::Decode<format::Descriptions>(descriptions))
      client_.Describe(*decoded);
    client_.Serve();
    if (std::exchange(timelines_started_, client_.timelines_started()) != timelines_started_) {
      for (Stream& stream : streams_) stream.lane.open.Interrupt(true);
    }
    converter_.Advance();
    bool read_all = ReadReported(reported);
    auto count = waiting.begin();
    for (Stream& stream : streams_) read_all = Read(stream, *count++) && read_all;
    client_.SendQueued();
    // Each gets its turn at coming first.
    if (!streams_.empty()) streams_.splice(streams_.end(), streams_, streams_.begin());
    return read_all;
  }

  bool Read(Stream& stream, std::uint64_t count) {
    constexpr std::uint64_t kBatch = 1 << 10;
    for (; count > 0 && !client_.is_behind(); count -= events_.size()) {
      stream.cursor.Read(std::min(count, kBatch), converter_, events_);
      for (const format::Event& event : events_) {
        if (!stream.arguments.Collect(event))
          client_.Add(stream.lane, event, stream.arguments.Take());
      }
    }
    return count == 0;
  }

  bool ReadReported(std::size_t count) {
    for (; count > 0 && !client_.is_behind(); --count) {
      std::unique_lock lock(mutex_);
      const std::optional<format::EventBlock> block = format::DecodeEvents(reported_.front());
      reported_.pop_front();
      if (reported_.empty()) reported_bytes_ = 0;
      lock.unlock();
      TimelineSender::Lane lane;
      for (const format::Event& event : block.value_or(format::EventBlock()).events)
        client_.Add(lane, event, {});
    }
    return count == 0;
  }

  std::mutex mutex_;
  Inbox inbox_;
  std::list<std::string> reported_;
  std::size_t reported_bytes_ = 0;

  // The thread's own, until it has ended.
  ArmNnClient client_;
  std::list<Stream> streams_;
  recorder::TickConverter converter_;
  std::vector<format::Event> events_;
  std::uint32_t timelines_started_ = 0;
  // It may record, since a backend's last values are pushed on it when counters are deselected.
  std::unique_ptr<recorder::BackgroundThread> thread_ =
      std::make_unique<recorder::BackgroundThread>("opline-armnn", recorder::kLookAtRingsEvery,
                                                   true, [this] { Tick(); });
};

}  // namespace

}  // namespace opline::armnn

namespace opline::recorder {

constinit const SinkFactory kServerSink{armnn::kSdkVariable, []() -> std::shared_ptr<Sink> {
                                          return std::make_shared<armnn::ArmNnSink>();
                                        }};

}  // namespace opline::recorder
