#pragma once

#include <optional>
#include <string>

#include "base/units.h"
#include "recorder/guarded_fd.h"
#include "runtimes/armnn/client/counter_sender.h"
#include "runtimes/armnn/client/timeline_sender.h"

namespace opline::armnn {

// The client's side of Arm NN's protocol. It runs on a thread of its own.
class ArmNnClient {
 public:
  enum class State { kUninitialised, kNotConnected, kWaitingForAck, kActive };

  void Describe(const format::Descriptions& descriptions);
  // Connects if it is time to, and obeys what the server has sent.
  void Serve();
  void Add(TimelineSender::Lane& lane, const format::Event& event,
           const format::Arguments::Values& arguments);

  void SendQueued();

  // Events are better left in their rings for now.
  bool is_behind() const;
  bool has_unsent() const { return !out_.empty(); }
  std::uint64_t bytes_sent() const { return bytes_sent_; }
  // It changes when what threads have open means nothing to the server any more.
  std::uint32_t timelines_started() const { return timelines_started_; }
  void CloseInForkedChild() { socket_.reset(); }

 private:
  void Connect();
  void Disconnect();
  void Receive();
  void Obey(const Packet& packet);
  void SetTimeline(bool on);
  void ApplySelection();

  State state_ = State::kUninitialised;
  std::optional<recorder::GuardedFd> socket_;
  Nanos since_{};     // Of the state.
  Nanos next_try_{};  // To connect, or to be acknowledged.
  std::string in_;
  std::string out_;
  std::uint64_t bytes_sent_ = 0;
  std::optional<Selection> selection_;  // That the backends have yet to hear of.
  bool timeline_on_ = false;
  std::uint32_t timelines_started_ = 0;
  CounterSender counters_;
  TimelineSender timeline_{out_};
};

}  // namespace opline::armnn
